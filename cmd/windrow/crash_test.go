package main

import (
	"bytes"
	"database/sql"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"windrow/internal/testbed"
)

// site is a project that real processes run. It has no key, so nothing hides a doubled record.
type site struct {
	*testbed.Topic
	*testbed.Database
	t   *testing.T
	dir string
	// afterStatement, once set, is called when ClickHouse has done a statement, before Windrow hears of it.
	afterStatement atomic.Pointer[func(sql string)]
}

func newSite(t *testing.T, batch string) *site {
	t.Helper()
	t.Parallel()
	s := &site{Topic: testbed.NewTopic(t, 4), Database: testbed.NewDatabase(t), t: t, dir: t.TempDir()}
	relay := httptest.NewServer(s.relay())
	t.Cleanup(relay.Close)
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, "windrow.yml"), fmt.Appendf(nil, `
name: shop
refresh: 50ms
targets:
  dev: {store: store, kafka: {brokers: [%q]}, sinks: {clickhouse: {url: "%s/%s"}, parquet: {path: lake}}}
streams:
  orders:
    source: {kafka: {topic: %s}}
    time: ts
    start: 2026-06-01
    end: 2026-06-04
    batch: %s
    columns: {id: UInt32, ts: DateTime, qty: UInt32}
summaries:
  totals: {span: cumulative, sql: SELECT sum(qty) AS qty FROM orders}
`, s.Broker, relay.URL, s.Database.Name, s.Topic.Name, batch), 0o600))
	return s
}

func (s *site) relay() http.Handler {
	server := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.HTTPAddr})
	server.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var statement bytes.Buffer
		if _, err := statement.ReadFrom(request.Body); err != nil {
			return
		}
		request.Body = io.NopCloser(bytes.NewReader(statement.Bytes()))
		reply := httptest.NewRecorder()
		server.ServeHTTP(reply, request)
		if hook := s.afterStatement.Load(); hook != nil {
			(*hook)(statement.String())
		}
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	})
}

func (s *site) send(first, last, qty int) {
	var events [4][]string
	for id := first; id <= last; id++ {
		events[id%4] = append(events[id%4], fmt.Sprintf(`{"id":%d,"ts":"2026-06-0%d","qty":%d}`, id, 1+id%3, qty))
	}
	for partition, some := range events {
		s.Send(int32(partition), some...)
	}
}

func (s *site) start(args ...string) *exec.Cmd {
	s.t.Helper()
	command := exec.CommandContext(s.t.Context(), "windrow", append(args, "--project", s.dir)...)
	command.Stdout, command.Stderr = s.t.Output(), s.t.Output()
	require.NoError(s.t, command.Start())
	s.t.Cleanup(func() { kill(command) })
	return command
}

func kill(command *exec.Cmd) {
	_ = command.Process.Kill()
	_ = command.Wait()
}

func (s *site) finishWith(count, total int) {
	s.t.Helper()
	require.NoError(s.t, s.start("run", "--once").Wait())
	require.NoError(s.t, s.start("verify").Wait())
	assert.Equal(s.t, fmt.Sprint(count, count, total), s.Query("SELECT count(), uniqExact(id), (SELECT qty FROM totals) FROM orders"))
	assert.Equal(s.t, "0", s.Query("SELECT count() FROM system.tables WHERE database = currentDatabase() AND name LIKE '%shadow%'"))
}

func (s *site) await(query, want string) {
	s.t.Helper()
	testbed.Eventually(s.t, query+" gives "+want, func() bool {
		got, _ := s.Try(query)
		return got == want
	})
}

func (s *site) group() kadm.DescribedGroup {
	groups, _ := s.Admin.DescribeGroups(s.t.Context())
	for name, group := range groups {
		if strings.HasSuffix(name, s.catalogValue("SELECT id FROM store")) {
			return group
		}
	}
	return kadm.DescribedGroup{}
}

func (s *site) catalog() *sql.DB {
	db, err := sql.Open("sqlite", filepath.Join(s.dir, "store/catalog.sqlite")+"?_txlock=immediate&_pragma=busy_timeout(60000)")
	require.NoError(s.t, err)
	return db
}

func (s *site) catalogValue(query string) (value string) {
	db := s.catalog()
	defer db.Close()
	require.NoError(s.t, db.QueryRowContext(s.t.Context(), query).Scan(&value))
	return value
}

func (s *site) stagedFiles() int {
	files, err := filepath.Glob(filepath.Join(s.dir, "store/raw/orders/*/*"))
	require.NoError(s.t, err)
	return len(files)
}

func TestKafkaConsumerKilledBetweenFileAndCommit(t *testing.T) {
	s := newSite(t, "{age: 50ms}")
	s.send(1, 4000, 1)
	first := s.start("run")
	s.await("SELECT count() FROM orders", "4000")
	second := s.start("run")
	testbed.Eventually(t, "the second has joined", func() bool { return len(s.group().Members) == 2 && s.group().State == "Stable" })

	// While the catalog is locked, each writes its file and can get no further.
	var lock *sql.Tx
	db := s.catalog()
	defer db.Close()
	sent := 4000
	testbed.Eventually(t, "both have written a file that is not committed", func() bool {
		if lock != nil { // One was held up in a commit of no records instead.
			require.NoError(t, lock.Rollback())
			s.await("SELECT count() FROM orders", fmt.Sprint(sent))
		}
		var err error
		lock, err = db.BeginTx(t.Context(), nil)
		require.NoError(t, err)
		before := s.stagedFiles()
		s.send(sent+1, sent+20, 1)
		sent += 20
		time.Sleep(time.Second)
		return s.stagedFiles() >= before+2
	})
	kill(first)
	require.NoError(t, lock.Rollback())
	s.send(sent+1, 10_000, 1)

	s.await("SELECT count(), uniqExact(id) FROM orders", "10000 10000")
	require.NoError(t, second.Process.Signal(syscall.SIGTERM))
	require.NoError(t, second.Wait())
	assert.NotEqual(t, fmt.Sprint(s.stagedFiles()), s.catalogValue("SELECT count(*) FROM files"), "a file was left uncommitted")
	s.finishWith(10_000, 10_000)
}

func TestKilledAfterAFoldIsSwappedInAndBeforeItIsRecorded(t *testing.T) {
	s := newSite(t, "{}")
	s.send(3, 3, 50)
	s.finishWith(1, 50)
	s.send(4, 4, 100)
	swapped, killed := make(chan struct{}), make(chan struct{})
	var once sync.Once
	s.afterStatement.Store(new(func(statement string) {
		if strings.HasPrefix(statement, "ALTER TABLE `totals_history` REPLACE") {
			once.Do(func() { close(swapped) })
			<-killed
		}
	}))
	victim := s.start("run", "--once")
	<-swapped
	kill(victim)
	close(killed)
	require.Equal(t, "150", s.Query("SELECT max(qty) FROM totals_history"))

	s.finishWith(2, 150)
	assert.Equal(t, "1 interrupted: its process stopped,2 ", s.catalogValue(
		"SELECT group_concat(try || ' ' || error) FROM attempts WHERE table_name = 'totals' AND window_start = unixepoch('2026-06-02') AND reason != 'not built yet'"))
}

func TestKafkaRestartAfterKillWaitsForNoLeaseOrMember(t *testing.T) {
	s := newSite(t, "{age: 50ms}")
	s.send(1, 100, 1)
	victim := s.start("run")
	s.await("SELECT count() FROM orders", "100")
	kill(victim)
	db := s.catalog()
	defer db.Close()
	// Waiting this lease out would hang the test.
	_, err := db.ExecContext(t.Context(), "UPDATE lease SET expires_at = expires_at + 3600000")
	require.NoError(t, err)
	dead := s.group().Members[0].ClientID

	s.send(101, 200, 1)
	successor := exec.CommandContext(t.Context(), "windrow", "run", "--once", "--verbose", "--project", s.dir)
	output, err := successor.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), `msg="took a dead process out of the group" process=`+dead)
	s.finishWith(200, 200)
}

func TestKafkaKillsAtRandomMomentsLoseAndDoubleNothing(t *testing.T) {
	s, random := newSite(t, "{size: 8KB, age: 20ms}"), rand.New(rand.NewPCG(1, 1))
	const rounds, perRound = 8, 1500
	for round := range rounds {
		s.send(round*perRound+1, (round+1)*perRound, 2)
		before, statements := s.stagedFiles(), new(atomic.Int32)
		s.afterStatement.Store(new(func(string) { statements.Add(1) }))
		victim := s.start("run")
		files, done := 1+random.IntN(10), random.Int32N(55)*int32(round%2)
		testbed.Eventually(t, "it is at work", func() bool { return s.stagedFiles() >= before+files && statements.Load() >= done })
		kill(victim)
	}
	s.finishWith(rounds*perRound, 2*rounds*perRound)
}
