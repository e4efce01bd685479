package catalog_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"windrow/internal/catalog"
	"windrow/schemas"
	"windrow/stage"
)

const day = 86_400

// commitFiles stages one for each list of days, with a record in each of those.
func commitFiles(t *testing.T, c *catalog.Catalog, p *schemas.Project, files ...[]int64) {
	t.Helper()
	for i, days := range files {
		staged := file(p, fmt.Sprint(i), 1)
		staged[0].Segments = nil
		for group, n := range days {
			staged[0].Segments = append(staged[0].Segments, stage.Segment{Window: schemas.Window{Start: n * day, End: (n + 1) * day}, RowGroup: group, Records: 1})
		}
		require.NoError(t, c.Commit(t.Context(), stage.Commit{Feed: 1, Advances: []stage.Advance{advance(0, int64(i), int64(i+1), 0)}, Files: staged}))
	}
}

func TestSmallFilesAreListedOnlyWhereEnoughEndInOneWindow(t *testing.T) {
	inEachDatabase(t, func(t *testing.T, _ catalog.Place, c *catalog.Catalog, p *schemas.Project) {
		commitFiles(t, c, p, []int64{1}, []int64{1, 2}, []int64{2}, []int64{2, 3})
		parts, err := c.SmallParts(t.Context(), 1, 100, 2)
		require.NoError(t, err)
		var listed []string
		for _, part := range parts {
			listed = append(listed, fmt.Sprint(part.File.Name, ":", part.Window.Start/day))
		}
		assert.Equal(t, []string{"1:1", "1:2", "2:2"}, listed)
	})
}

func TestSnapshotThatIsReadInStretchesIsAWholeOne(t *testing.T) {
	inEachDatabase(t, func(t *testing.T, _ catalog.Place, c *catalog.Catalog, p *schemas.Project) {
		commitFiles(t, c, p, []int64{1, 2, 3})
		early, late := catalog.Stretches{"s": {Start: schemas.AllTime.Start, End: 3 * day}}, catalog.Stretches{"s": {Start: 3 * day, End: schemas.NoEnd}}
		first, err := c.SnapshotSince(t.Context(), p, nil, early)
		require.NoError(t, err)
		assert.Len(t, maps.Collect(first.Raw.All()), 2)
		both, err := c.SnapshotSince(t.Context(), p, first, late)
		require.NoError(t, err)
		whole, err := c.Snapshot(t.Context(), p)
		require.NoError(t, err)
		assert.Equal(t, maps.Collect(whole.Raw.All()), maps.Collect(both.Raw.All()))
		assert.Empty(t, both.Changed)
		assert.Equal(t, maps.Collect(first.Raw.All()), maps.Collect(both.Without(late).Raw.All()))
	})
}
