// Command bench times `windrow run --once` and ClickHouse's Kafka engine on the same job, in turn,
// and checks that they give the same rows. Arguments after -- go to Windrow.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"windrow/internal/local"
)

var (
	program = flag.String("windrow", "bin/windrow", "the program to time")
	job     = flag.String("job", "bench/reference", "a folder with windrow.yml and kafka-engine.sql")
	events  = flag.Int("events", 5_000_000, "how many events")
	profile = flag.String("profile", "", "write a CPU profile of one run of Windrow to this file, and leave out the peer")
	pairs   = flag.Int("pairs", 3, "how often to run each side")
)

func main() {
	local.ServeIfChild()
	flag.Parse()
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	script, err := os.ReadFile(filepath.Join(*job, "kafka-engine.sql"))
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "windrow-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	clickHouse, err := local.StartClickHouse(ctx, local.ClickHouseOptions{Dir: filepath.Join(dir, "clickhouse")}, slog.Default())
	if err != nil {
		return err
	}
	defer clickHouse.Stop()
	broker, err := local.StartBroker("", 0, topic)
	if err != nil {
		return err
	}
	defer broker.Stop()
	if err := produce(ctx, broker.Addr, *events); err != nil {
		return err
	}
	s := server(clickHouse.HTTPAddr)
	var ours, theirs []time.Duration
	for pair := range *pairs {
		if err := s.exec(ctx, "DROP DATABASE IF EXISTS bench SYNC", "DROP DATABASE IF EXISTS peer SYNC"); err != nil {
			return err
		}
		took, err := runWindrow(ctx, s, filepath.Join(dir, fmt.Sprint("project", pair)), broker.Addr)
		if err != nil || *profile != "" {
			return err
		}
		if err := s.exec(ctx, "SYSTEM STOP MERGES bench.orders"); err != nil { // They would be on the peer's clock.
			return err
		}
		peerTook, err := runPeer(ctx, s, string(script), broker.Addr, *events, pair)
		if err != nil {
			return err
		}
		if err := compareRows(ctx, s); err != nil {
			return err
		}
		fmt.Printf("kafka engine  %.1f s, and the same rows\n", peerTook.Seconds())
		ours, theirs = append(ours, took), append(theirs, peerTook)
	}
	fmt.Printf("medians: windrow %.1f s (%.0f events/s), kafka engine %.1f s, ratio %.2f\n",
		median(ours), float64(*events)/median(ours), median(theirs), median(theirs)/median(ours))
	return nil
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}

func runWindrow(ctx context.Context, s server, project, broker string) (time.Duration, error) {
	if err := os.CopyFS(project, os.DirFS(*job)); err != nil {
		return 0, err
	}
	defer os.RemoveAll(project)
	command := exec.CommandContext(ctx, *program, "run", "--once", "--project", project, "--cpu-profile", *profile)
	command.Args = append(command.Args, flag.Args()...)
	command.Env = append(os.Environ(), "BROKER="+broker, "CLICKHOUSE_URL=http://"+string(s)+"/bench")
	started := time.Now()
	output, err := command.CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("%w: %s", err, output)
	}
	if *profile != "" {
		fmt.Printf("%s", output)
	}
	took, state := time.Since(started), command.ProcessState
	usage, _ := state.SysUsage().(*syscall.Rusage)
	fmt.Printf("windrow       %.1f s, %.1f s of its own CPU, %d MiB at most\n",
		took.Seconds(), (state.UserTime() + state.SystemTime()).Seconds(), usage.Maxrss>>10)
	return took, nil
}
