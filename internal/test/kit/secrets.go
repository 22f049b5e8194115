package kit

import (
	"os"
	"strings"
	"testing"
)

// Rotate replaces a file in one step, as Kubernetes and Vault's agent do.
func Rotate(t testing.TB, path, content string) {
	t.Helper()
	must(t, os.WriteFile(path+".new", []byte(content), 0o600), "write a secret")
	must(t, os.Rename(path+".new", path), "replace a secret")
}

// WithoutAWS returns variables under which AWS's SDK finds none of this machine's credentials, and asks
// no metadata address for any. Every test of IAM starts from them.
func WithoutAWS() Vars {
	vars := Vars{}
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			vars[name] = ""
		}
	}
	return vars.with(Vars{"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull})
}
