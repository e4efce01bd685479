package engine

import (
	"context"
	"fmt"
	"slices"

	"windrow/ingest"
	"windrow/schemas"
)

// restage files again whatever lies by an earlier rule.
func (e *Engine) restage(ctx context.Context) error {
	pulse, err := e.catalog.Pulse(ctx)
	if err != nil || e.borrows() {
		return err
	}
	for _, stream := range e.project.Streams {
		for _, feed := range pulse.Feeds[stream.Name] {
			source := stream.Source(feed.Source)
			if !feed.Misfiled || source == nil || source.Filing() != feed.Filing {
				continue
			}
			plan, err := e.Recent(ctx)
			if err != nil {
				return err
			}
			e.Log.Info("filing staged records again", "stream", stream.Name, "source", source.Name, "in", source.Filing())
			job := e.job("restage", stream, source)
			if err := job.Restage(ctx, feed.ID, plan.recordsOf(e.table(stream.Name), feed)); err != nil {
				return fmt.Errorf("stream %s: %w", stream.Name, err)
			}
		}
	}
	return nil
}

// reread asks the tables' sources again for what may have been put right there: a database for its
// rows within some time, files for all that they hold, and a registry for the schemas that it lacked.
func (e *Engine) reread(ctx context.Context, tables []*Table, within schemas.Window) error {
	err := e.eachSource(ctx, func(ctx context.Context, job ingest.Job) error {
		switch job.Once = true; {
		case !slices.ContainsFunc(tables, func(table *Table) bool { return table.Stream == job.Stream }) || job.Source.Observed:
		case job.Source.Topic == "":
			return e.read(ctx, job, within)
		case job.Source.Format.Registry != nil:
			return e.catalog.MisfileUntimed(ctx, job.Stream.Name, job.Source.Name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return e.restage(ctx)
}
