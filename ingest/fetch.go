package ingest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"windrow/stage"
)

// A broker sends one batch even where it is larger than these, so no record can stall a partition.
const (
	bytesPerFetch     = 4 << 20
	bytesPerPartition = 1 << 20
)

// chunk is what one fetch brought for one partition.
type chunk struct {
	partition int32
	records   []stage.Record
	// next is the offset to fetch next; it passes aborted and control records too.
	next int64
	// drainedAt is when the partition was seen to hold nothing further, not even an open transaction.
	drainedAt time.Time
}

var decompressor = kgo.DefaultDecompressor()

// fetch asks each leader once, without waiting for more records to come.
func (c *Cluster) fetch(ctx context.Context, topic layout, partitions []int32, offsets map[int32]int64) ([]chunk, error) {
	groups, err := topic.byLeader(partitions)
	if err != nil {
		return nil, err
	}
	results := make([][]chunk, len(groups))
	fetches, ctx := errgroup.WithContext(ctx)
	slot := 0
	for leader, led := range groups {
		into := &results[slot]
		slot++
		fetches.Go(func() (err error) {
			*into, err = c.fetchFrom(ctx, leader, led, offsets)
			return err
		})
	}
	err = fetches.Wait()
	return slices.Concat(results...), err
}

func (c *Cluster) fetchFrom(ctx context.Context, leader int32, partitions []int32, offsets map[int32]int64) ([]chunk, error) {
	asked := kmsg.FetchRequestTopic{Topic: c.topic}
	for _, partition := range partitions {
		from := kmsg.NewFetchRequestTopicPartition()
		from.Partition, from.FetchOffset, from.PartitionMaxBytes = partition, offsets[partition], bytesPerPartition
		asked.Partitions = append(asked.Partitions, from)
	}
	request := kmsg.NewFetchRequest()
	request.MaxBytes, request.IsolationLevel, request.Topics = bytesPerFetch, readCommitted, []kmsg.FetchRequestTopic{asked}
	askedAt := time.Now()
	reply, err := request.RequestWith(ctx, c.via(leader))
	if err != nil {
		return nil, err
	}
	if err := kerr.ErrorForCode(reply.ErrorCode); err != nil {
		return nil, fmt.Errorf("fetching topic %q: %w", c.topic, err)
	}
	var chunks []chunk
	for _, topic := range reply.Topics {
		for i := range topic.Partitions {
			answer := &topic.Partitions[i]
			from := offsets[answer.Partition]
			options := kgo.ProcessFetchPartitionOpts{Offset: from, IsolationLevel: kgo.ReadCommitted(), Topic: c.topic, Partition: answer.Partition}
			fetched, next := kgo.ProcessFetchPartition(options, answer, decompressor, nil)
			if fetched.Err != nil {
				return nil, fmt.Errorf("fetching topic %q partition %d from offset %d: %w", c.topic, answer.Partition, from, fetched.Err)
			}
			got := chunk{partition: answer.Partition, records: stageRecords(fetched.Records), next: next}
			if next >= fetched.HighWatermark {
				got.drainedAt = askedAt
			}
			chunks = append(chunks, got)
		}
	}
	return chunks, nil
}

func stageRecords(fetched []*kgo.Record) []stage.Record {
	records := make([]stage.Record, len(fetched))
	var headers []byte
	for i, r := range fetched {
		records[i] = stage.Record{Partition: r.Partition, Offset: r.Offset, Timestamp: r.Timestamp.UnixMilli(), Key: r.Key, Value: r.Value}
		from := len(headers)
		for _, header := range r.Headers {
			headers = stage.AppendHeader(headers, header.Key, header.Value)
		}
		if len(r.Headers) > 0 {
			records[i].Headers = headers[from:]
		}
	}
	return records
}
