package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rogpeppe/go-internal/diff"

	"windrow/internal/sqltext"
	"windrow/schemas"
)

// Outlook is a plan as people read it.
type Outlook struct {
	// DefinitionChanged says that the project is not the one that was last made active, and Edits how.
	DefinitionChanged bool   `json:"definition_changed"`
	Edits             []Edit `json:"edits"`
	// Changes lists runs of neighbouring windows to which the same would happen for the same reason.
	Changes []Change `json:"changes"`
	// Engines says, for each summary, who folds it.
	Engines []Folder `json:"engines"`
	// Notes tell of what cannot be foreseen, such as the rows of a model that reads something mutable.
	Notes    []Problem  `json:"notes"`
	Removed  []Leftover `json:"removed"`
	Problems []Problem  `json:"problems"`
}

// Edit is how a table's definition differs from the active one.
type Edit struct {
	Table string `json:"table"`
	// Action is add, change or remove.
	Action string `json:"action"`
	// Diff is a unified one, and empty unless the table is changed.
	Diff       string   `json:"diff"`
	Dependents []string `json:"dependents"`
}

// Change is what a run would do to some windows of a table.
type Change struct {
	Table string `json:"table"`
	// Action is restage, build, check, wait or remove.
	Action  string `json:"action"`
	From    string `json:"from"`
	To      string `json:"to"`
	Windows int    `json:"windows"`
	// Rows counts those that the windows hold now or, for a stream, their staged records.
	Rows   int64  `json:"rows"`
	Reason string `json:"reason"`
}

// Folder is the engine of a summary: windrow or clickhouse.
type Folder struct {
	Summary string `json:"summary"`
	Engine  string `json:"engine"`
	Why     string `json:"why"`
}

// Outlook tells what a run would build from the records staged so far, and changes nothing.
func (e *Engine) Outlook(ctx context.Context) (*Outlook, error) {
	plan, err := e.Plan(ctx)
	if err != nil {
		return nil, err
	}
	return e.outlookOf(ctx, plan)
}

func (e *Engine) outlookOf(ctx context.Context, plan *Plan) (_ *Outlook, err error) {
	active := plan.snapshot.Definition
	o := &Outlook{
		DefinitionChanged: active != "" && active != e.definition, Edits: []Edit{}, Changes: []Change{}, Engines: []Folder{}, Notes: []Problem{},
		Removed: plan.leftovers(e.sinkNames()), Problems: plan.Problems(),
	}
	for _, table := range e.declared() {
		o.addChanges(plan, table)
		if summary := table.Summary; summary != nil && summary.InClickHouse != "" {
			o.Engines = append(o.Engines, Folder{table.Name, "clickhouse", summary.InClickHouse})
		} else if summary != nil {
			o.Engines = append(o.Engines, Folder{table.Name, "windrow", "Windrow computes all that its SQL uses"})
		}
		if table.isStream() && len(plan.Steps[table]) == 0 && table.Stream.EndsWithItsEvents() {
			o.Notes = append(o.Notes, Problem{Table: table.Name, Message: "its windows are known once a run has read its files"})
		}
		for _, note := range plan.mutableReads(table) {
			o.Notes = append(o.Notes, Problem{Table: table.Name, Message: note})
		}
	}
	if o.DefinitionChanged {
		if refusal := plan.frozenRefusal(false); refusal != nil {
			o.Problems = []Problem{{Message: refusal.Error()}}
		}
		o.Edits, err = e.edits(ctx)
	}
	return o, err
}

func (e *Engine) edits(ctx context.Context) ([]Edit, error) {
	edits := []Edit{}
	active, err := e.catalog.Texts(ctx)
	if len(active) == 0 { // A store of format 1 has none until a project is next made active.
		return edits, err
	}
	texts := e.project.Texts()
	for _, table := range e.declared() {
		edit := Edit{Table: table.Name, Action: "add", Dependents: []string{}}
		old, existed := active[table.Name]
		old = e.project.Conceal(old) // Earlier versions stored it as it was.
		if delete(active, table.Name); existed && old == texts[table.Name] {
			continue
		} else if existed {
			edit.Action, edit.Diff = "change", string(diff.Diff("active", []byte(old), "project", []byte(texts[table.Name])))
		}
		for _, other := range e.declared() {
			if other.upstream()[table] {
				edit.Dependents = append(edit.Dependents, other.Name)
			}
		}
		edits = append(edits, edit)
	}
	for _, name := range slices.Sorted(maps.Keys(active)) {
		edits = append(edits, Edit{Table: name, Action: "remove", Dependents: []string{}})
	}
	return edits, nil
}

func (o *Outlook) addChanges(plan *Plan, table *Table) {
	if table.isStream() && errors.Is(plan.obstacles[table.group], errMisfiled) {
		restage := Change{Table: table.Name, Action: "restage", Windows: len(plan.Steps[table]), Reason: errMisfiled.Error()}
		for _, feed := range plan.snapshot.Feeds[table.Name] {
			restage.Rows += plan.recordsOf(table, feed)
		}
		o.Changes = append(o.Changes, restage)
	}
	adjoins := false
	for _, step := range plan.Steps[table] {
		change := Change{Table: table.Name, Action: "build", From: step.Label(), Rows: plan.shown(step).Rows, Reason: step.Reason}
		if len(step.Places) == 0 {
			change.Action = "check"
		}
		if table.isStream() {
			change.Rows = rawOf(plan.snapshot.Raw.At(step.cell())).Records
		}
		switch blocker := step.Blocker; {
		case blocker == nil:
		case blocker.Fault != nil:
			change.Action, change.Reason = "wait", blocker.Table.About.Name+" is blocked"
		case !blocker.blockedByRejects():
			change.Action, change.Reason = "wait", "a check blocks "+blocker.Table.Name+" "+blocker.Label()
		default:
			change.Action, change.Reason = "wait", "rejects block "+blocker.Table.Name+" "+blocker.Label()
		}
		if change.Reason != "" {
			o.add(change, adjoins)
		}
		adjoins = change.Reason != ""
	}
	for _, slot := range plan.Removals {
		if slot.Table == table.Name && len(table.places) > 0 && slot.Place == table.places[0] {
			o.add(Change{
				Table: table.Name, Action: "remove", From: table.Grid.Label(slot.Start), Rows: plan.snapshot.Published.At(slot).Rows, Reason: "outside start, end or keep",
			}, true)
		}
	}
}

func (o *Outlook) add(change Change, adjoins bool) {
	if n := len(o.Changes); adjoins && n > 0 {
		if last := &o.Changes[n-1]; last.Table == change.Table && last.Action == change.Action && last.Reason == change.Reason {
			last.To, last.Windows, last.Rows = change.From, last.Windows+1, last.Rows+change.Rows
			return
		}
	}
	change.To, change.Windows = change.From, 1
	o.Changes = append(o.Changes, change)
}

// mutableReads says what keeps a model's closed windows from staying as they are, or from following what they read.
func (p *Plan) mutableReads(table *Table) (notes []string) {
	model := table.Model
	if model == nil || table.isView() {
		return nil
	}
	for _, ref := range model.Reads {
		switch windows := model.Kind == schemas.AsWindows; {
		case ref.Outside != "" && windows:
			notes = append(notes, fmt.Sprintf("it reads %s, which may change unnoticed: a closed window keeps what it saw, and a rebuild sees the table as it is then", ref.Name))
		case ref.Outside != "" && model.Schedule == nil:
			notes = append(notes, fmt.Sprintf("it reads %s, which may change unnoticed, so it is built again each hour; a `schedule` sets other times", ref.Name))
		case windows && ref.Scope == schemas.AllRows:
			notes = append(notes, fmt.Sprintf("it reads all of %s as that is now, so each change there rebuilds every window; a snapshot or a param keeps history as it was", ref.Name))
		}
	}
	if steps := p.Steps[table]; len(steps) > 0 && model.Kind == schemas.AsWindows {
		if volatile := steps[len(steps)-1].volatile(); volatile != "" {
			notes = append(notes, fmt.Sprintf("it calls %s, so a rebuild may give other rows; window_start and window_end never change", volatile))
		}
	}
	return notes
}

// volatile names a function of a model's step that reads the clock or is random, if there is one.
func (s *Step) volatile() string {
	if s.rendering == nil {
		return ""
	}
	return sqltext.Volatile(s.rendering.SQL)
}
