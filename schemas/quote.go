package schemas

import "strings"

var (
	nameEscaper = strings.NewReplacer(`\`, `\\`, "`", "\\`")
	textEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`)
)

// QuoteName spells any name as a ClickHouse identifier.
func QuoteName(name string) string { return "`" + nameEscaper.Replace(name) + "`" }

// QuoteNames spells a list of identifiers.
func QuoteNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = QuoteName(name)
	}
	return strings.Join(quoted, ", ")
}

// QuoteText spells any text as a ClickHouse string.
func QuoteText(text string) string { return "'" + textEscaper.Replace(text) + "'" }
