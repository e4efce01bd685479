package engine

import (
	"fmt"
	"slices"
	"strings"

	"windrow/internal/alerts"
	"windrow/internal/catalog"
	"windrow/schemas"
	"windrow/sinks"
)

// incidents holds all that is wrong, by names that stay the same for as long as it lasts.
type incidents = map[string]alerts.Alert

// outage names the one incident of all that fails for want of ClickHouse.
const outage = "failed clickhouse"

// alertOf names the command to run next, which is given the table and the window if it takes them.
func alertOf(kind schemas.AlertKind, table *Table, start int64, cause, command string) alerts.Alert {
	alert := alerts.Alert{Kind: kind, Table: table.About.Name, Cause: cause, Owners: []string{}, Next: "windrow " + command}
	if table.About.Owner != "" {
		alert.Owners = []string{table.About.Owner}
	}
	if start != wholeTable && !table.Grid.Whole() {
		alert.Window = table.Grid.Label(start)
	}
	if slices.Contains([]string{"rejects", "test", "rebuild", "reconcile"}, command) {
		if alert.Next += " " + alert.Table; alert.Window != "" {
			alert.Next += " --from " + alert.Window + " --to " + alert.Window
		}
	}
	return alert
}

func incidentName(alert alerts.Alert, detail string) string {
	return strings.Join([]string{string(alert.Kind), alert.Table, alert.Window, detail}, " ")
}

func addIncident(all incidents, alert alerts.Alert, detail string) {
	name := incidentName(alert, detail)
	if _, known := all[name]; !known {
		all[name] = alert
	}
}

// incidents leaves out the freshness that only ClickHouse can tell.
func (p *Plan) incidents() incidents {
	all := incidents{}
	addTrouble(all, p.snapshot.Facts[catalog.Trouble])
	for _, table := range p.tables {
		for _, problem := range p.tableProblems(table) {
			addIncident(all, alertOf(schemas.AlertFailed, table, wholeTable, problem.Message, "doctor"), "source")
		}
		if table.isStream() && table.lender == "" {
			if lag := p.lagging(table.Stream); lag != "" {
				addIncident(all, alertOf(schemas.AlertLag, table, wholeTable, lag, "status"), "")
			}
		}
		if staleness := p.overdue(table); staleness != "" && !table.hidden {
			addIncident(all, alertOf(schemas.AlertStale, table, wholeTable, staleness, "status"), "")
		}
		for _, step := range p.notable(table) {
			addWindowIncidents(all, step)
		}
	}
	for _, r := range p.differing() {
		addMismatches(all, tableNamed(p.tables, r.Table), r)
	}
	return all
}

func addTrouble(all incidents, trouble string) {
	name := "failed"
	if sinks.Unavailable(trouble) {
		name = outage
	}
	if trouble != "" {
		all[name] = alerts.Alert{Kind: schemas.AlertFailed, Cause: trouble, Owners: []string{}, Next: "windrow doctor"}
	}
}

// addWindowIncidents goes by the last build, so that one does not end each time that a window is due again.
func addWindowIncidents(all incidents, step *Step) {
	table, start := step.Table, step.Window.Start
	add := func(kind schemas.AlertKind, cause, command string) {
		if cause != "" {
			addIncident(all, alertOf(kind, table, start, cause, command), "")
		}
	}
	if ledger := *step.Ledger; ledger.Rejected > 0 && !step.expired {
		add(schemas.AlertRejects, describeRejects(ledger), "rejects")
		if blocks(table.Stream, ledger) {
			add(schemas.AlertBlocked, describeRejects(ledger), "rejects")
		}
	}
	if step.Ledger.Conflicts > 0 && !step.expired {
		add(schemas.AlertConflicts, fmt.Sprintf("%d duplicates differ in content, and the first of each was kept; set `version` if they are corrections", step.Ledger.Conflicts), "status")
	}
	add(schemas.AlertBlocked, describeViolations(step.Violations, false), "status")
	add(schemas.AlertWarning, describeViolations(step.Violations, true), "test")
	if step.Blocker == step && step.Fault != nil {
		addIncident(all, alertOf(schemas.AlertBlocked, table, wholeTable, step.Label()+": "+step.Fault.Error(), "plan"), "")
	}
	if !step.exhausted() {
		return
	}
	alert, name := alertOf(schemas.AlertFailed, table, start, step.Failure, "rebuild"), "failed "+table.About.Name
	if sinks.Unavailable(step.Failure) {
		name, alert.Next = outage, "windrow doctor"
	}
	if first, known := all[name]; known {
		first.Owners = slices.Compact(slices.Sorted(slices.Values(append(alert.Owners, first.Owners...))))
		if !slices.Contains(strings.Split(first.Table, ", "), alert.Table) {
			first.Table = strings.TrimPrefix(first.Table+", "+alert.Table, ", ")
		}
		alert = first
	}
	all[name] = alert
}

func addMismatches(all incidents, table *Table, r catalog.Reconciliation) {
	for _, m := range r.Mismatches {
		kind := schemas.AlertMismatch
		if m.Warn {
			kind = schemas.AlertWarning
		}
		var causes []string
		for _, other := range r.Mismatches {
			if other.Start == m.Start && other.Warn == m.Warn {
				causes = append(causes, other.Message)
			}
		}
		addIncident(all, alertOf(kind, table, m.Start, strings.Join(causes, "; "), "reconcile"), fmt.Sprint(r.Duplicates))
	}
}
