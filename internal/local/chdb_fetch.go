package local

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const chdbVersion = "26.7.3-stable.1"

// chdbBuilds lists the platforms whose library has a pinned checksum.
var chdbBuilds = map[string]struct{ npmPackage, sha256 string }{
	"linux/amd64": {"@chdb/lib-linux-x64-gnu", "36ad4e999882821ef13cf2d0f52c93f48e6ee1b4498b35a201c23ce4b8d15bf5"},
}

const installHint = "install ClickHouse (https://clickhouse.com/docs/install) so that `clickhouse` is on PATH"

// chdbLibrary returns the path of chDB's library in the user's cache, fetching it on first use.
func chdbLibrary(ctx context.Context, log *slog.Logger) (string, error) {
	platform := runtime.GOOS + "/" + runtime.GOARCH
	build, pinned := chdbBuilds[platform]
	if !pinned {
		return "", fmt.Errorf("there is no embedded ClickHouse for %s: %s", platform, installHint)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "windrow", "chdb-"+chdbVersion)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "fetch.lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return "", err
	}
	defer lock.Close()

	library := filepath.Join(dir, "libchdb.so")
	if _, err := os.Stat(library); err == nil {
		return library, nil
	}
	log.Info("fetching ClickHouse's embedded build with npm, once", "package", build.npmPackage, "into", dir)
	pack := exec.CommandContext(ctx, "npm", "pack", "--loglevel=error", "--ignore-scripts", build.npmPackage+"@"+chdbVersion)
	pack.Dir = dir
	var complaint strings.Builder
	pack.Stderr = &complaint
	name, err := pack.Output()
	if err != nil {
		return "", fmt.Errorf("cannot fetch %s with npm: %w %s\nInstall npm, or %s", build.npmPackage, err, &complaint, installHint)
	}
	tarball := filepath.Join(dir, strings.TrimSpace(string(name)))
	defer os.Remove(tarball)
	return library, unpackLibrary(tarball, library, build.sha256)
}

func unpackLibrary(tarball, library, wantSum string) error {
	packed, err := os.Open(tarball)
	if err != nil {
		return err
	}
	defer packed.Close()
	unzipped, err := gzip.NewReader(packed)
	if err != nil {
		return err
	}
	for archive := tar.NewReader(unzipped); ; {
		entry, err := archive.Next()
		if err != nil {
			return fmt.Errorf("looking for libchdb.so in %s: %w", tarball, err)
		}
		if entry.Name == "package/libchdb.so" {
			return installChecked(archive, library, wantSum)
		}
	}
}

func installChecked(content io.Reader, path, wantSum string) error {
	partial, err := os.Create(path + ".partial")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	sum := sha256.New()
	_, err = io.Copy(io.MultiWriter(partial, sum), content)
	if err := errors.Join(err, partial.Sync(), partial.Close()); err != nil {
		return err
	}
	if got := hex.EncodeToString(sum.Sum(nil)); got != wantSum {
		return fmt.Errorf("the fetched %s has SHA-256 %s instead of %s, and was not installed", filepath.Base(path), got, wantSum)
	}
	return os.Rename(partial.Name(), path)
}
