#!/usr/bin/env bash
# Runs a command with WINDROW_TEST_KAFKA set to a one-node Apache Kafka on loopback, then stops it.
set -euo pipefail

pom="$(dirname "$0")/kafka-pom.xml"
jars="${XDG_CACHE_HOME:-$HOME/.cache}/windrow/kafka-$(cksum <"$pom" | cut -d' ' -f1)"
port="${WINDROW_KAFKA_PORT:-29092}"

if [ ! -d "$jars" ]; then
	mvn --batch-mode --quiet --file "$pom" dependency:copy-dependencies -DoutputDirectory="$jars.partial"
	mv "$jars.partial" "$jars"
fi

dir="$(mktemp -d)"
broker=
trap '[ -z "$broker" ] || { kill -9 "$broker"; wait "$broker"; } 2>/dev/null || true; rm -rf "$dir"' EXIT

cat >"$dir/server.properties" <<PROPERTIES
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:$((port + 1))
listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$((port + 1))
controller.listener.names=CONTROLLER
log.dirs=$dir/data
offsets.topic.replication.factor=1
offsets.topic.num.partitions=2
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=2
group.initial.rebalance.delay.ms=0
PROPERTIES

java -cp "$jars/*" kafka.tools.StorageTool format --cluster-id d2luZHJvdy10ZXN0LWlkcw --config "$dir/server.properties" >"$dir/log" 2>&1 ||
	{ cat "$dir/log"; exit 1; }
java -Xmx1g -XX:TieredStopAtLevel=1 -cp "$jars/*" kafka.Kafka "$dir/server.properties" >"$dir/log" 2>&1 &
broker=$!

until (exec 3<>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do
	kill -0 "$broker" || { cat "$dir/log"; exit 1; }
	sleep 0.5
done

WINDROW_TEST_KAFKA="127.0.0.1:$port" "$@"
