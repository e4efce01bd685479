package schemas

import (
	"regexp"
	"slices"
	"sort"
	"sync"
	"time"
	"weak"

	"windrow/internal/jinja"
)

// FarFuture is the start of the year 2105, when every parameter has its last value.
const FarFuture = 4_260_211_200

var dateInText = regexp.MustCompile(`\d{4}-\d\d-\d\d`)

// probes lists the windows from start on at which a text is likely to render differently, latest first.
func (t *templates) probes(text string, grid Grid, start int64, now time.Time) []Window {
	moments := append([]int64{FarFuture, now.Unix(), start}, t.changes...)
	for _, date := range dateInText.FindAllString(text, -1) {
		if at, err := ParseTime(date, t.zone); err == nil {
			moments = append(moments, at.Unix()-1, at.Unix(), at.Unix()+SecondsPerDay)
		}
	}
	var windows []Window
	for _, moment := range slices.Backward(slices.Sorted(slices.Values(moments))) {
		if moment >= max(start, 0) && moment <= FarFuture {
			windows = append(windows, grid.At(moment))
		}
	}
	return slices.Compact(windows)
}

// dated makes something for each window, and only once for all those between which nothing changes.
type dated[T Rendering | Logic] struct {
	make func(Window) (*T, error)
	// changes are the times at which it may differ. With everyWindow, it may at any.
	changes     []int64
	everyWindow bool

	mutex sync.Mutex
	// made finds what is in use, as there is no end to the windows. held keeps in use the little that is not for one alone.
	made    map[[2]int64]weak.Pointer[T]
	held    []*T
	sweepAt int
}

func (d *dated[T]) at(w Window) (*T, error) {
	passed := func(seconds int64) int64 {
		return int64(sort.Search(len(d.changes), func(i int) bool { return d.changes[i] > seconds }))
	}
	key := [2]int64{passed(w.Start), passed(w.End - 1)}
	if d.everyWindow {
		key = [2]int64{w.Start, w.End}
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if made := d.made[key].Value(); made != nil {
		return made, nil
	}
	made, err := d.make(w)
	if err != nil {
		return nil, err
	}
	if len(d.made) >= d.sweepAt {
		d.sweep()
	}
	if d.made[key] = weak.Make(made); !d.everyWindow {
		d.held = append(d.held, made)
	}
	return made, nil
}

func (d *dated[T]) sweep() {
	inUse := map[[2]int64]weak.Pointer[T]{}
	for key, made := range d.made {
		if made.Value() != nil {
			inUse[key] = made
		}
	}
	d.made, d.sweepAt = inUse, 2*len(inUse)+16
}

func mentionsWindow(template *jinja.Template) bool {
	return template.Mentions("window_start") || template.Mentions("window_end")
}
