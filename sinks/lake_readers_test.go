package sinks_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"windrow/schemas"
)

const readLake = `
import sys, duckdb, pyarrow, pyarrow.dataset
duckdb.sql("SET TimeZone = 'UTC'")
table = pyarrow.dataset.dataset(sys.argv[1], partitioning="hive").to_table()
table.validate(full=True)
files = duckdb.read_parquet(sys.argv[1] + "/*/*.parquet", hive_partitioning=True)
for rows in (files, duckdb.from_arrow(table)):
    for row in rows.select("COLUMNS(*)::VARCHAR").fetchall():
        print(*row)
`

// WINDROW_TEST_PYTHON names a Python that has duckdb and pyarrow.
func TestLakeIsReadByDuckDBAndPyArrow(t *testing.T) {
	python := os.Getenv("WINDROW_TEST_PYTHON")
	if python == "" {
		t.Skip("WINDROW_TEST_PYTHON is not set")
	}
	p := place{t: t, target: schemas.Target{Lake: t.TempDir()}}
	table, rows, texts := everyType(t)
	sink := p.prepared(table, 1)
	publish(t, sink, table, day1, rows)
	publish(t, sink, table, day2, nil)
	output, err := exec.CommandContext(t.Context(), python, "-c", readLake, p.target.Lake+"/t").CombinedOutput()
	require.NoError(t, err, "%s", output)

	// DuckDB prints the offset.
	values := strings.NewReplacer("59.999 ", "59.999+00 ", "00.000001 ", "00.000001+00 ", "00.000000001 ", "00.000000001+00 ").Replace(strings.Join(texts, " "))
	fromFiles := values + " 2026-06-01\n" + strings.Repeat("None ", len(texts)) + "2026-06-01\n"
	// pyarrow's datasets give a UUID as its bytes.
	fromArrow := strings.Replace(fromFiles, "61f0c404-5cb3-11e7-907b-a6006ad3dba0", `a\xF0\xC4\x04\x5C\xB3\x11\xE7\x90{\xA6\x00j\xD3\xDB\xA0`, 1)
	assert.Equal(t, fromFiles+fromArrow, string(output))
}
