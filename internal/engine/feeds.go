package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"windrow/ingest"
	"windrow/internal/catalog"
	"windrow/schemas"
	"windrow/stage"
)

// This file says what a stream's feeds, taken together, mean for its windows.

// latestFeed returns a source's feed of the highest generation, or the zero one.
func latestFeed(pulse catalog.Pulse, stream *schemas.Stream, source *schemas.Source) stage.Feed {
	for _, feed := range slices.Backward(pulse.Feeds[stream.Name]) {
		if feed.Source == source.Name {
			return feed
		}
	}
	return stage.Feed{}
}

// feedWithID returns a feed and its source, which is nil if the project has lost it.
func feedWithID(pulse catalog.Pulse, stream *schemas.Stream, id int64) (stage.Feed, *schemas.Source) {
	for _, feed := range pulse.Feeds[stream.Name] {
		if feed.ID == id {
			return feed, stream.Source(feed.Source)
		}
	}
	return stage.Feed{}, nil
}

// attachSources gives each part its feed's source and generation.
func attachSources(parts []stage.Part, stream *schemas.Stream, pulse catalog.Pulse) error {
	for i, part := range parts {
		feed, source := feedWithID(pulse, stream, part.Feed)
		if source == nil {
			return catalog.DepartedError(stream.Name, feed.Source)
		}
		parts[i].Source, parts[i].Generation = source, feed.Generation
	}
	return nil
}

func byWatermark(a, b stage.Position) int { return cmp.Compare(a.Watermark, b.Watermark) }

// passedBy is the time that all of a feed's partitions have passed, or zero.
func passedBy(feed stage.Feed) int64 {
	if len(feed.Positions) == 0 {
		return 0
	}
	return slices.MinFunc(feed.Positions, byWatermark).Watermark
}

// slowest is the earliest time that one of a stream's sources has yet to reach. A source holds back
// nothing outside its own range.
func slowest(pulse catalog.Pulse, stream *schemas.Stream, reached func(*schemas.Source, stage.Feed) int64) int64 {
	earliest := int64(schemas.NoEnd)
	for _, source := range stream.Sources {
		at := max(reached(source, latestFeed(pulse, stream, source)), source.Range.Start)
		if !source.Retired && at < source.Range.End {
			earliest = min(earliest, at)
		}
	}
	return earliest
}

func closedUntil(pulse catalog.Pulse, stream *schemas.Stream) int64 {
	return slowest(pulse, stream, func(_ *schemas.Source, feed stage.Feed) int64 {
		return time.Unix(passedBy(feed), 0).Add(-stream.Lateness).Unix()
	})
}

// frontier is how far a stream's backlog has been read. Files and databases have none after their
// first reading, although a file may have been refused.
func frontier(pulse catalog.Pulse, stream *schemas.Stream) int64 {
	return slowest(pulse, stream, func(source *schemas.Source, feed stage.Feed) int64 {
		switch {
		case source.Topic == "" && passedBy(feed) > 0, source.Files != nil && feed.Problem != "" && feed.Positions[0].Next > 0:
			return schemas.NoEnd
		case source.Topic == "" || len(feed.Positions) == 0:
			return -1
		}
		return slices.MaxFunc(feed.Positions, byWatermark).Watermark
	})
}

// caughtUp reports whether each of a stream's sources has been read to its end: a topic lately, and any other at all.
func caughtUp(pulse catalog.Pulse, stream *schemas.Stream, now time.Time) bool {
	const lately = 15 * time.Minute
	return slowest(pulse, stream, func(source *schemas.Source, feed stage.Feed) int64 {
		if source.Topic == "" && passedBy(feed) > 0 {
			return schemas.NoEnd
		}
		return passedBy(feed)
	}) >= min(now.Add(-max(lately, stream.MaxLag)).Unix(), stream.End)
}

// rawOf adds up a window's staged records.
func rawOf(shares []catalog.Share) (all stage.Contents) {
	for _, share := range shares {
		all.Add(share.Contents)
	}
	return all
}

// spellRaw names a window's records for its fingerprint. Two sources may hold the same ones, so they are kept apart.
func (p *Plan) spellRaw(stream *schemas.Stream, shares []catalog.Share) string {
	var spelled []string
	for _, share := range shares {
		if feed, source := feedWithID(p.snapshot.Pulse, stream, share.Feed); source != nil {
			spelled = append(spelled, fmt.Sprint(source.Rank, feed.Generation, share.Records, share.Untimed, share.Digest))
		}
	}
	slices.Sort(spelled)
	return fmt.Sprint(spelled)
}

// reachOfStream also finds what stands in the way of all the stream's tables.
func (p *Plan) reachOfStream(events *Table) reach {
	stream := events.Stream
	r := reach{p.spanOfStream(events), closedUntil(p.snapshot.Pulse, stream)}
	p.obstacles[events.group] = p.obstacle(events)
	// How far files reach is not known when the project is loaded.
	for _, table := range p.tables {
		if table.Stream != stream || table.hidden || !stream.EndsWithItsEvents() {
			continue
		}
		if err := table.Grid.CheckCount(r.span, table.keep); err != nil {
			last := stream.Grid.Label(stream.Grid.Floor(r.span.End - 1))
			r.span, p.obstacles[events.group] = schemas.Window{}, fmt.Errorf("its last event is in %s, so for %s %w", last, table.Name, err)
		}
	}
	return r.endingAt(stream.End)
}

func (p *Plan) spanOfStream(events *Table) schemas.Window {
	stream := events.Stream
	span := stream.Range(p.now)
	if past := p.archive.pastOf(events); stream.Observed() {
		if span.Start = span.End; past != noPast {
			span.Start = past.span.Start
		}
		for cell := range p.snapshot.Raw.All() {
			if cell.Table == stream.Name {
				span.Start = min(span.Start, cell.Start)
			}
		}
	}
	if !stream.EndsWithItsEvents() {
		return span
	}
	end := max(span.Start, min(p.snapshot.Horizons[stream.Name], span.End))
	for cell, shares := range p.snapshot.Raw.All() {
		if cell.Table != stream.Name || cell.Start < end || cell.Start >= span.End {
			continue
		}
		for _, share := range shares {
			_, source := feedWithID(p.snapshot.Pulse, stream, share.Feed)
			if window := stream.Grid.At(cell.Start); source != nil && source.Range.Overlaps(window) && share.Records > share.Untimed+share.Tombstones {
				end = min(window.End, span.End)
			}
		}
	}
	return schemas.Window{Start: span.Start, End: end}
}

// errMisfiled holds a stream's builds back until its records have been filed again.
var errMisfiled = errors.New("its staged records are to be filed again, by a changed time, window or format")

// obstacle says why none of a stream's tables can be built, or is nil.
func (p *Plan) obstacle(events *Table) error {
	var misfiled error
	stream := events.Stream
	for _, source := range stream.Sources {
		if events.lender != "" && latestFeed(p.snapshot.Pulse, stream, source).Source == "" {
			return fmt.Errorf("target %s, whose staging this one reads, has no source %q for it", events.lender, source.Name)
		}
	}
	for _, feed := range p.snapshot.Feeds[stream.Name] {
		switch source := stream.Source(feed.Source); {
		case source != nil && source.Filing() == feed.Filing && !feed.Misfiled, p.recordsOf(events, feed) == 0:
		case source == nil:
			return catalog.DepartedError(stream.Name, feed.Source)
		case events.lender != "":
			return fmt.Errorf("target %s, whose staging this one reads, files it in %s, and this project in %s; such a change takes a target with its own staging",
				events.lender, feed.Filing, source.Filing())
		default:
			misfiled = errMisfiled
		}
	}
	return misfiled
}

func (p *Plan) recordsOf(events *Table, feed stage.Feed) int64 {
	return p.recordsByFeed(events, schemas.AllTime)[feed.ID]
}

// recordsByFeed counts a stream's that are archived, and those of the windows that start within a time.
func (p *Plan) recordsByFeed(events *Table, within schemas.Window) map[int64]int64 {
	records := map[int64]int64{}
	maps.Copy(records, p.archive.pastOf(events).records)
	for cell, shares := range p.snapshot.Raw.All() {
		if cell.Table == events.Name && within.Contains(cell.Start) {
			for _, share := range shares {
				records[share.Feed] += share.Records
			}
		}
	}
	return records
}

// checkHistory refuses windows that would be empty only because Kafka had dropped their records.
func (p *Plan) checkHistory(streams []*schemas.Stream) error {
	for _, stream := range streams {
		for _, source := range stream.Sources {
			for partition, position := range latestFeed(p.snapshot.Pulse, stream, source).Positions {
				if err := ingest.CheckHistory(stream, source, int32(partition), position); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
