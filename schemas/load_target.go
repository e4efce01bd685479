package schemas

import (
	"cmp"
	"net"
	"path/filepath"
	"slices"
	"strings"
)

// chooseTarget checks the keys of every target, and returns the one to use.
func chooseTarget(root setting, asked string) (string, setting) {
	targets := root.get("targets").required("targets: {dev: {store: .windrow/dev, kafka: ..., sinks: ...}}")
	var names []string
	for name, target := range targets.entries() {
		names = append(names, name)
		_, err := parsePlainName(name)
		target.check(err)
		target.only("protected", "store", "catalog", "kafka", "sinks")
		target.get("kafka").only("brokers", "group")
		sinks := target.get("sinks").only("clickhouse", "parquet")
		sinks.get("clickhouse").only("url", "ca_file")
		sinks.get("parquet").only("path")
	}
	name := cmp.Or(asked, root.get("default_target").text())
	switch {
	case name == "" && len(names) == 1:
		name = names[0]
	case name == "":
		targets.failf("name one target with `default_target` or --target; %s", suggest("", names))
	case !slices.Contains(names, name):
		targets.check(Unknown("target", name, names))
	}
	return name, targets.get(name).expanding()
}

func (l *loader) loadTarget(name string, s setting) Target {
	target := Target{
		Name:      name,
		Protected: s.get("protected").flag(false),
		Store:     cmp.Or(l.localPath(s.get("store")), filepath.Join(l.dir, ".windrow", name)),
		Kafka:     loadKafka(s.get("kafka")),
	}
	if catalog := s.get("catalog"); catalog.given() {
		catalog.failf("a separate catalog is not supported; without this key it is SQLite inside the store")
	}
	sinks := s.get("sinks")
	if clickhouse := sinks.get("clickhouse"); clickhouse.given() {
		target.ClickHouse = &ClickHouse{
			URL:    clickhouse.get("url").required("url: http://127.0.0.1:8123/shop").text(),
			CAFile: l.localPath(clickhouse.get("ca_file")),
		}
	}
	if parquet := sinks.get("parquet"); parquet.given() {
		target.Lake = l.localPath(parquet.get("path").required("path: lake"))
	}
	if target.ClickHouse == nil && target.Lake == "" {
		sinks.failf("a target needs a sink, as in `clickhouse: {url: ...}` or `parquet: {path: ...}`")
	}
	return target
}

func loadKafka(s setting) Kafka {
	kafka := Kafka{Group: parsed(s.get("group"), "windrow", parsePlainName)}
	brokers := s.get("brokers")
	for _, item := range brokers.items() {
		for broker := range strings.SplitSeq(item.text(), ",") {
			broker = strings.TrimSpace(broker)
			if _, _, err := net.SplitHostPort(broker); err != nil || strings.ContainsAny(broker, "/@") {
				item.failf("a broker is written host:port, as in 127.0.0.1:9092")
			}
			kafka.Brokers = append(kafka.Brokers, broker)
		}
	}
	if len(kafka.Brokers) == 0 {
		brokers.failf("this is required, as in `brokers: [\"127.0.0.1:9092\"]`")
	}
	return kafka
}

// localPath resolves a path against the project's folder.
func (l *loader) localPath(s setting) string {
	path := s.text()
	if scheme, _, isURL := strings.Cut(path, "://"); isURL {
		s.failf("%s:// is not supported; give a local path", scheme)
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(l.dir, path)
}
