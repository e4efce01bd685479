package local

import (
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"github.com/ebitengine/purego"
)

// libraryVariable turns a copy of this program into the ClickHouse that the named library holds.
const libraryVariable = "WINDROW_CHDB_LIBRARY"

// ServeIfChild runs ClickHouse and exits if StartClickHouse started this process, and otherwise
// returns at once. It is the first call of main, and of TestMain where tests need a server.
func ServeIfChild() {
	library := os.Getenv(libraryVariable)
	if library == "" {
		return
	}
	if err := runChdb(library, append([]string{"clickhouse"}, os.Args[1:]...)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func runChdb(library string, args []string) error {
	handle, err := purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_GLOBAL)
	if err != nil {
		return err
	}
	var run func(argc int32, argv **byte) uintptr
	var errorOf func(result uintptr) string
	purego.RegisterLibFunc(&run, handle, "chdb_query_cmdline")
	purego.RegisterLibFunc(&errorOf, handle, "chdb_result_error")

	var pins runtime.Pinner
	defer pins.Unpin()
	argv := make([]*byte, len(args)+1)
	for i, arg := range args {
		argv[i] = unsafe.StringData(arg + "\x00")
		pins.Pin(argv[i])
	}
	if message := errorOf(run(int32(len(args)), &argv[0])); message != "" {
		return fmt.Errorf("ClickHouse stopped: %s", message)
	}
	return nil
}
