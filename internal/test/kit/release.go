package kit

import (
	"sync"
	"testing"
)

// LastRelease returns the path of the last release's bridge, built from git history. In a clone
// that lacks the commit, the test is skipped as Unavailable.
func LastRelease(t testing.TB) string {
	t.Helper()
	LastReleaseSource(t)
	path, err := buildLastRelease()
	must(t, err, "build the last release")
	return path
}

// LastReleaseSource returns the top folder of that release's files.
func LastReleaseSource(t testing.TB) string {
	t.Helper()
	path, err := unpackLastRelease()
	if err != nil {
		Unavailable(t, err.Error())
	}
	return path
}

var (
	unpackLastRelease = sync.OnceValues(func() (string, error) { return output("scripts/last-release.sh", "source") })
	buildLastRelease  = sync.OnceValues(func() (string, error) { return output("scripts/last-release.sh", "binary") })
)
