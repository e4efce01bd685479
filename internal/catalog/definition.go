package catalog

import (
	"context"
	"fmt"
	"time"

	"windrow/schemas"
)

const activeDefinition = `SELECT definition FROM definitions ORDER BY id DESC LIMIT 1`

// Definition returns the active definition, which is empty before the first (invariant 7).
func (c *Catalog) Definition(ctx context.Context) (definition string, err error) {
	err = c.read(ctx, func(tx *txn) { tx.get(activeDefinition, nil, &definition) })
	return definition, err
}

// CheckFiling refuses a project that would file a stream's records otherwise than those staged.
func (c *Catalog) CheckFiling(ctx context.Context, project *schemas.Project) error {
	return inTxn(ctx, c.readers, func(tx *txn) error { return checkFiling(tx, project) })
}

func checkFiling(tx *txn, project *schemas.Project) error {
	for _, stream := range project.Streams {
		var filing string
		staged := tx.get(`SELECT filing FROM streams WHERE name = $1 AND EXISTS (SELECT 1 FROM raw_windows WHERE stream = $1)`, args{stream.Name}, &filing)
		if staged && filing != stream.Filing() {
			return &schemas.Error{Message: fmt.Sprintf("stream %s has been staged in %s, and cannot change to %s; "+
				"undo the change, or read the topic again as a stream with a new name", stream.Name, filing, stream.Filing())}
		}
	}
	return nil
}

// Activate makes a project's definition the active one. Builders of any other stop.
func (c *Catalog) Activate(ctx context.Context, project *schemas.Project, now time.Time) error {
	return c.write(ctx, func(tx *txn) error {
		var active string
		if tx.get(activeDefinition, nil, &active); active == project.Definition() {
			return nil
		}
		if err := checkFiling(tx, project); err != nil {
			return err
		}
		for _, stream := range project.Streams {
			tx.exec(`INSERT INTO streams (name, filing) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET filing = $2`, stream.Name, stream.Filing())
		}
		tx.exec(`INSERT INTO definitions (definition, activated_at) VALUES ($1, $2)`, project.Definition(), now.UnixMilli())
		return nil
	})
}
