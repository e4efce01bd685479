package engine

import (
	"slices"

	"windrow/compact"
	"windrow/internal/catalog"
	"windrow/schemas"
)

// Why a window is built. Those that follow a doubt are stored in the catalog as they stand.
const (
	NewWindow         = "not built yet"
	NewRecords        = "new records"
	LateRecords       = "late records"
	ChangedInput      = "an input changed"
	ChangedDefinition = "definition changed"
	ChangedUpstream   = "a definition upstream changed"
	Scheduled         = "scheduled"
	Requested         = "rebuild requested"
	RequestedAtomic   = "atomic rebuild requested"
	Refused           = "its SQL was refused"
	Unchecked         = "its checks have not been run"
	DriftedInput      = "it read rows that had drifted"
	Interrupted       = "publishing was interrupted"
	Drifted           = "the sink's rows differ"
	DamagedState      = "its stored state was damaged"
)

// State is where a window stands, as analysts see it in _windrow_windows.
type State string

// The states.
const (
	Provisional State = "provisional"
	Closed      State = "closed"
	Stale       State = "stale"
	Blocked     State = "blocked"
	Frozen      State = "frozen"
)

// Step is one window of one table: what it should hold, and where it does not yet.
type Step struct {
	Table       *Table
	Window      schemas.Window
	Fingerprint string
	Closed      bool
	// Frozen says that it would be built again, if what it reads were still kept.
	Frozen bool
	// Places lists where the window is out of date, and Reason says why. A step with a Reason and no Places is only to be checked.
	Places []string
	Reason string
	// Blocker is the step, this one or one upstream, whose rejects, checks or Fault keep this one from being built.
	Blocker *Step
	Fault   error
	// Ledger is a stream window's, as last built. Other steps share noLedger.
	Ledger *compact.Ledger
	// Failure is the error of the last attempt, unless the window has been built or redefined since.
	Failure string
	// Violations are what its checks found when they were last run.
	Violations []Violation

	// tries counts the attempts that have failed in a row.
	tries int
	// checked is the fingerprint that its checks should have been run for, and checkTick when they last looked outside.
	checked   string
	checkTick int64
	// checkedWith sums up what else its checks go by, and refused says that they failed these very rows, although they may be due again.
	checkedWith string
	refused     bool
	// after lists what its checks read. It waits for those steps, and is built whatever becomes of them.
	after []*Step
	// leaps says that it is built from an earlier state and all deltas since, ahead of the windows in between.
	leaps bool
	// copies says that ClickHouse has its rows already, and that other sinks take them from there.
	copies bool
	// unforeseen says that it reads further ahead than its model was found to.
	unforeseen bool

	// definition hashes all that decides the window's rows, beside its inputs (invariant 3).
	definition string
	// logic is a summary's for the window, and rendering a model's. read holds the steps that each ref covers, by its token.
	logic     *schemas.Logic
	rendering *schemas.Rendering
	read      map[string][]*Step
	inputs    []*Step
	// kept says that the sinks should hold the window.
	kept bool
	// expired says that the raw records of its stream's window are gone, and frozenRows that the events are at hand without them.
	expired, frozenRows bool
}

var noLedger = &compact.Ledger{}

func (s *Step) cell() catalog.Cell { return catalog.Cell{Table: s.Table.Name, Start: s.Window.Start} }

func (s *Step) slot(place string) catalog.Slot { return s.Table.slot(s.Window.Start, place) }

// slots lists where the window belongs.
func (s *Step) slots() []catalog.Slot {
	var slots []catalog.Slot
	if s.Table.stored {
		slots = append(slots, s.slot(inStore))
	}
	for _, place := range s.Table.places {
		if s.kept {
			slots = append(slots, s.slot(place))
		}
	}
	if s.guarded() {
		slots = append(slots, s.slot(inChecks))
	}
	return slots
}

func (s *Step) due() bool { return s.Reason != "" }

// exhausted reports whether the step has failed more often than it is retried without an alert.
func (s *Step) exhausted() bool {
	return s.Failure != "" && s.Blocker == nil && s.tries > s.Table.About.Retries
}

// awaited lists all that is built before the step.
func (s *Step) awaited() []*Step {
	if len(s.after) == 0 {
		return s.inputs
	}
	return slices.Concat(s.inputs, s.after)
}

func (s *Step) requested() bool { return s.Reason == Requested || s.Reason == RequestedAtomic }

// fits reports whether a publication has the table's layout. Where that is not known, it is taken to.
func (t *Table) fits(published catalog.Publication) bool {
	return published.Layout != "" && (t.layout == "" || published.Layout == t.layout)
}

// differsFrom says why a publication is not what the step wants, or returns nothing.
func (s *Step) differsFrom(published catalog.Publication, place string) string {
	sameLayout := place == inStore || s.Table.fits(published)
	switch {
	case published.Fingerprint == s.Fingerprint && sameLayout:
		return ""
	case published.Definition != "" && published.Definition != s.definition:
		return ChangedDefinition
	case published.Doubt != "":
		return published.Doubt
	case published.Fingerprint == "":
		return NewWindow
	case !sameLayout:
		return ChangedDefinition
	case s.Table.Model != nil && !s.Table.followsInputs():
		return Scheduled
	case !s.Table.isStream():
		return ChangedInput
	case published.Closed:
		return LateRecords
	default:
		return NewRecords
	}
}

// State says where a window stands. An open one that only awaits its next refresh is provisional.
func (p *Plan) State(s *Step) State {
	refreshing := !s.Closed && s.Failure == "" && (s.Reason == NewRecords || s.Reason == ChangedInput || s.Reason == Scheduled)
	switch {
	case s.Blocker != nil || s.refused:
		return Blocked
	case (s.due() && !refreshing) || p.snapshot.Unswapped[s.Table.Name]:
		return Stale
	case s.Frozen || s.expired:
		return Frozen
	case s.Closed:
		return Closed
	default:
		return Provisional
	}
}

// Label spells the window's start.
func (s *Step) Label() string { return s.Table.Grid.Label(s.Window.Start) }
