package e2e

import (
	"compress/gzip"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"windrow/internal/testbed"
)

const wikipedia = `
streams:
  edits:
    source: {kafka: {topic: TOPIC}}
    time: time
    window: 1h
    start: 2015-09-12
    end: 2015-09-13
    key: [time, channel, page, user]
    columns:
      time: DateTime64(3)
      channel: LowCardinality(String)
      page: String
      user: String
      cityName: Nullable(String)
      isRobot: Bool
      added: UInt32
summaries:
  hourly: {sql: 'SELECT count() AS edits, uniqExact(user) AS users FROM edits'}
  pages: {span: cumulative, sql: 'SELECT page, count() AS edits FROM edits GROUP BY page'}
  daily:
    window: 1d
    sql: SELECT count() AS edits, uniqExact(channel) AS channels, uniqExact(user) AS users, uniqExact(page) AS pages, sum(added) AS added FROM edits
`

// The data is Wikipedia's edits of one day, from Apache Druid's tutorial; the figures are the
// tutorial's, and a separate script's.
func TestKafkaWikipediaEditsShuffledAndPartlyTwice(t *testing.T) {
	file, err := os.Open(testbed.Data(t, "wikipedia-edits.jsonl.gz"))
	require.NoError(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	require.NoError(t, err)
	content, err := io.ReadAll(unzipped)
	require.NoError(t, err)
	edits := strings.Split(strings.TrimSpace(string(content)), "\n")
	edits = append(edits, edits[10_000:20_000]...)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(edits), func(i, j int) { edits[i], edits[j] = edits[j], edits[i] })

	r := newRig(t, 3, wikipedia)
	for _, half := range [][]string{edits[:len(edits)/2], edits[len(edits)/2:]} {
		kcat := exec.CommandContext(t.Context(), "kcat", "-P", "-b", r.Broker, "-t", r.Topic.Name, "-X", "sticky.partitioning.linger.ms=0")
		kcat.Stdin = strings.NewReader(strings.Join(half, "\n"))
		output, err := kcat.CombinedOutput()
		require.NoError(t, err, "%s", output)
		assert.Empty(t, r.once().Problems)
	}
	ledger := r.status().Streams["edits"]
	assert.Equal(t, []int64{39_244, 10_000, 0, 0}, []int64{ledger.Accepted, ledger.Duplicates, ledger.Rejected, ledger.Conflicts})
	r.expect("SELECT edits, channels, users, pages, added FROM daily", "39244 51 10531 35143 9385573")
	r.expect("SELECT groupArray(edits) FROM (SELECT edits FROM pages ORDER BY edits DESC LIMIT 10)", "[33,28,27,21,20,18,18,18,17,17]")
	r.expect("SELECT groupArray(edits), sum(users) FROM (SELECT * FROM hourly ORDER BY window_start)",
		"[268,1144,1102,815,824,1260,2120,2237,1622,1704,1792,1624,1709,2073,1873,1965,1959,2300,2170,2013,1832,1766,1590,1482] 16999")
	r.verifyClean()
}
