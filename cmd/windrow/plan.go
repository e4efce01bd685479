package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"windrow/internal/engine"
)

func (a *app) planCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "plan",
		Short: "Show what is out of date, why, and what a run would build",
		Long:  "Compares the project with what has been staged and published. It contacts no server.",
		Args:  cobra.NoArgs,
		RunE: a.withProject(func(ctx context.Context, w workspace, _ []string) error {
			outlook, err := w.Outlook(ctx)
			if err != nil {
				return err
			}
			if !asJSON {
				printOutlook(outlook, w.project.Target.Protected)
			} else if err := printJSON(outlook); err != nil {
				return err
			}
			return problemsError(outlook.Problems)
		}),
	}
	jsonFlag(command, &asJSON)
	return command
}

func printOutlook(outlook *engine.Outlook, protected bool) {
	var rows [][]string
	for _, change := range outlook.Changes {
		rows = append(rows, []string{change.Table, change.Action, count(int64(change.Windows)), change.From, change.To, change.Reason})
	}
	if len(rows) == 0 {
		fmt.Println("Every window is up to date.")
	} else {
		printTable([]string{"table", "action", "windows", "from", "to", "why"}, rows)
	}
	switch {
	case outlook.DefinitionChanged && protected:
		fmt.Println("\nThe project has changed. `windrow apply` makes it active.")
	case outlook.DefinitionChanged:
		fmt.Println("\nThe project has changed. The next `windrow run` makes it active.")
	}
}
