package catalog

import (
	"crypto/rand"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/gofrs/flock"
)

// Each process holds a file lock in the store, which the kernel frees however the process ends.
// So nobody waits out the lease or the group membership of one that has died.

var processName = regexp.MustCompile(`^windrow-\d+-[a-z2-7]+$`)

func (c *Catalog) lockOf(process string) *flock.Flock {
	return flock.New(c.store.Path("processes/" + process + ".lock"))
}

func (c *Catalog) announce() error {
	c.Process = fmt.Sprintf("windrow-%d-%s", os.Getpid(), strings.ToLower(rand.Text()[:10]))
	lock := c.lockOf(c.Process)
	if err := lock.Lock(); err != nil {
		return err
	}
	c.alive = lock
	return nil
}

// Dead reports whether a process of this store is known to have ended.
func (c *Catalog) Dead(process string) bool {
	if !processName.MatchString(process) {
		return false
	}
	lock := c.lockOf(process)
	defer lock.Close()
	// A shared lock, so that two who ask at once do not take each other for the process.
	free, _ := lock.TryRLock() // In doubt, it lives.
	if free {
		_ = os.Remove(lock.Path())
	}
	return free
}
