// Package examples embeds the example projects that the program ships.
package examples

import _ "embed" // For the project file.

// Shop is the project file that the demo runs.
//
//go:embed shop/windrow.yml
var Shop string
