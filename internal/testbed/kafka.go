package testbed

import (
	"crypto/rand"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Topic is a test's own. It is on the broker that WINDROW_TEST_KAFKA names, or else on a new
// in-process one.
type Topic struct {
	Name, Broker string
	// Admin manages the broker.
	Admin *kadm.Client

	client *kgo.Client
	login  []kgo.Opt
	t      testing.TB
}

// NewTopic creates a topic that keeps its records for ever.
func NewTopic(t testing.TB, partitions int32) *Topic {
	t.Helper()
	broker := os.Getenv("WINDROW_TEST_KAFKA")
	if broker == "" {
		cluster, err := kfake.NewCluster(kfake.NumBrokers(2))
		require.NoError(t, err)
		t.Cleanup(cluster.Close)
		broker = cluster.ListenAddrs()[0]
	}
	return NewTopicAt(t, broker, partitions)
}

// NewTopicAt is NewTopic on a given broker.
func NewTopicAt(t testing.TB, broker string, partitions int32, login ...kgo.Opt) *Topic {
	t.Helper()
	topic := &Topic{Name: "events-" + rand.Text()[:8], Broker: broker, login: login, t: t}
	topic.Create(partitions)
	return topic
}

// Create creates the topic, also after it was deleted.
func (k *Topic) Create(partitions int32) {
	k.t.Helper()
	k.client = k.Producer()
	k.Admin = kadm.NewClient(k.client)
	Eventually(k.t, "the topic is created", func() bool {
		_, err := k.Admin.CreateTopic(k.t.Context(), partitions, 1, map[string]*string{"retention.ms": new("-1")}, k.Name)
		return err == nil
	})
	k.AwaitPartitions(int(partitions))
}

// AwaitPartitions waits until so many partitions have a leader that answers.
func (k *Topic) AwaitPartitions(partitions int) {
	k.t.Helper()
	Eventually(k.t, "the topic has its partitions", func() bool {
		ends, err := k.Admin.ListEndOffsets(k.t.Context(), k.Name)
		return err == nil && ends.Error() == nil && len(ends[k.Name]) == partitions
	})
}

// Producer returns a client that writes each record to the partition that it names.
func (k *Topic) Producer(options ...kgo.Opt) *kgo.Client {
	k.t.Helper()
	client, err := kgo.NewClient(append(append(options, k.login...), kgo.SeedBrokers(k.Broker), kgo.DefaultProduceTopic(k.Name),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(20*time.Millisecond), kgo.ProducerLinger(0))...)
	require.NoError(k.t, err)
	k.t.Cleanup(client.Close)
	return client
}

// Send writes values to a partition.
func (k *Topic) Send(partition int32, values ...string) {
	k.t.Helper()
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Partition: partition, Value: []byte(value)}
	}
	k.SendRecords(records...)
}

// SendRecords writes records, and waits until the broker has them.
func (k *Topic) SendRecords(records ...*kgo.Record) {
	k.t.Helper()
	require.NoError(k.t, k.client.ProduceSync(k.t.Context(), records...).FirstErr())
}

// Expire drops a partition's records below an offset, as retention does.
func (k *Topic) Expire(partition int32, below int64) {
	k.t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(k.Name, partition, below, -1)
	deleted, err := k.Admin.DeleteRecords(k.t.Context(), offsets)
	require.NoError(k.t, err)
	require.NoError(k.t, deleted.Error())
}

// Eventually waits for a condition. Its limit only ends a test that would hang.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited in vain until %s", what)
	}
}
