// Package docs_test keeps the manual's links and the names of its tests from going stale.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// read returns the files that match the patterns, by path.
func read(t *testing.T, patterns ...string) map[string]string {
	files := make(map[string]string)
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern)
		if len(paths) == 0 {
			t.Errorf("%s does not exist", pattern)
		}
		for _, path := range paths {
			content, _ := os.ReadFile(path) // a folder reads as empty
			files[path] = string(content)
		}
	}
	return files
}

func anchors(page string) (names []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		name := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(name, " ", "-"))
	}
	return names
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for path, page := range read(t, "../README.md", "*.md") {
		for _, link := range regexp.MustCompile(`\]\(([^)#:]*)#?([^):]*)\)`).FindAllStringSubmatch(page, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if linked := read(t, target)[target]; link[2] != "" && !slices.Contains(anchors(linked), link[2]) {
				t.Errorf("%s links to #%s, which %s lacks", path, link[2], target)
			}
		}
	}
}

func TestEveryTestThatIsNamedExists(t *testing.T) {
	var source strings.Builder
	for _, text := range read(t, "../internal/test/*/*_test.go") {
		source.WriteString(text)
	}
	for _, name := range regexp.MustCompile("`(Test\\w+)`").FindAllStringSubmatch(read(t, "testing.md")["testing.md"], -1) {
		if !strings.Contains(source.String(), "func "+name[1]+"(") {
			t.Errorf("there is no %s", name[1])
		}
	}
}
