package engine

import (
	"cmp"
	"slices"
	"strings"

	"windrow/schemas"
)

// Leftover is a table that Windrow published to a sink, and that the project no longer has there.
type Leftover struct {
	Table string `json:"table"`
	Sink  string `json:"sink"`
}

// leftovers leaves out the working tables.
func (p *Plan) leftovers(sinkNames []string) []Leftover {
	return slices.DeleteFunc(p.allLeftovers(sinkNames), func(left Leftover) bool { return workingName(left.Table) != "" })
}

func (p *Plan) allLeftovers(sinkNames []string) []Leftover {
	left := []Leftover{}
	for one := range p.places() {
		table := tableNamed(p.tables, one.Table)
		if own := strings.HasPrefix(one.Table, schemas.ReservedPrefix); !own && slices.Contains(sinkNames, one.Sink) && (table == nil || !slices.Contains(table.places, one.Sink)) {
			left = append(left, one)
		}
	}
	slices.SortFunc(left, func(a, b Leftover) int { return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Sink, b.Sink)) })
	return left
}
