package engine

import (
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
	Requested         = "rebuild requested"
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
)

// Step is one window of one table: what it should hold, and where it does not yet.
type Step struct {
	Table       *Table
	Window      schemas.Window
	Fingerprint string
	Closed      bool
	// Places lists where the window is out of date, and Reason says why. Both are empty if nowhere.
	Places []string
	Reason string
	// Blocker is the step, this one or one upstream, whose rejects keep this one from being built.
	Blocker *Step
	// Ledger is a stream window's, as last built.
	Ledger compact.Ledger
	// Failure is the error of the last attempt, unless the window has been built or redefined since.
	Failure string

	inputs []*Step
	// kept says that the sinks should hold the window.
	kept bool
}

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
	return slots
}

// differsFrom says why a publication is not what the step wants, or returns nothing.
func (s *Step) differsFrom(published catalog.Publication, place string) string {
	sameLayout := place == inStore || published.Layout == s.Table.layout
	switch {
	case published.Fingerprint == s.Fingerprint && sameLayout:
		return ""
	case published.Doubt != "":
		return published.Doubt
	case published.Fingerprint == "":
		return NewWindow
	case published.Definition != s.Table.definition || !sameLayout:
		return ChangedDefinition
	case s.Table.Summary != nil:
		return ChangedInput
	case published.Closed:
		return LateRecords
	default:
		return NewRecords
	}
}

// State says where a window stands. An open one that only awaits its next refresh is provisional.
func (p *Plan) State(s *Step) State {
	refreshing := !s.Closed && s.Failure == "" && (s.Reason == NewRecords || s.Reason == ChangedInput)
	switch {
	case s.Blocker != nil:
		return Blocked
	case (len(s.Places) > 0 && !refreshing) || p.snapshot.Unswapped[s.Table.Name]:
		return Stale
	case s.Closed:
		return Closed
	default:
		return Provisional
	}
}

// Label spells the window's start.
func (s *Step) Label() string { return s.Table.Grid.Label(s.Window.Start) }
