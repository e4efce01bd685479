package engine

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"windrow/internal/testbed"
)

// spell also fails if a step reads one that is not the plan's own.
func spell(t *testing.T, plan *Plan) (lines []string) {
	t.Helper()
	name := func(steps ...*Step) (names []string) {
		for _, step := range steps {
			if step != nil {
				require.Same(t, plan.stepAt(step.Table, step.Window.Start), step)
				names = append(names, step.Table.Name+" "+step.Label())
			}
		}
		return names
	}
	for _, table := range plan.tables {
		for _, s := range plan.Steps[table] {
			lines = append(lines, fmt.Sprint(name(s), s.Window, s.Fingerprint, s.definition, s.checked, s.Closed, s.Frozen, s.kept, s.expired, s.frozenRows,
				s.Places, s.Reason, s.Fault, *s.Ledger, s.Violations, name(s.Blocker), name(s.inputs...), name(s.after...)))
		}
	}
	return append(lines, fmt.Sprint(name(plan.Due...)), fmt.Sprint(plan.Removals), fmt.Sprint(plan.changesAt))
}

func TestPlanThatGoesOnFromAnotherIsAsAFreshOne(t *testing.T) {
	for _, seed := range testbed.Seeds(2) {
		l, dice := newLedgerOnly(t, everyKind), rand.New(rand.NewPCG(seed, 0))
		l.Engine = l.withoutArchive()
		plan, taken := l.plan(), 0
		for turn := range 200 {
			l.takeTurn(plan, dice)
			earlier := plan
			plan = l.plan()
			snapshot, err := l.catalog.Snapshot(t.Context(), l.project)
			require.NoError(t, err)
			require.Equal(t, spell(t, NewPlan(l.tables, snapshot, l.now)), spell(t, plan), "seed %d, turn %d", seed, turn)
			if steps := earlier.Steps[l.table("total")]; len(steps) > 1 && steps[0] == plan.Steps[l.table("total")][0] {
				taken++
			}
		}
		assert.Greater(t, taken, 100, "most plans take over the first window")
		assert.NotEmpty(t, maps.Collect(plan.snapshot.Frozen.All()))
	}
}
