package auth

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
)

// Secret is a value that is either fixed, or read from its file at each use. The zero one is unset.
type Secret struct {
	variable string
	fixed    string
	file     *secretFile
}

type secretFile struct {
	path  string
	parse func(content string) (string, error)

	mu   sync.Mutex
	last string
}

// FixedSecret returns the secret that a variable holds itself.
func FixedSecret(variable, value string) Secret { return Secret{variable: variable, fixed: value} }

// FileSecret returns the secret in the file that a variable names, if it can be read now. Parse gets
// the content less its final line break, and its error must quote none of it.
func FileSecret(variable, path string, parse func(content string) (string, error)) (Secret, error) {
	file := &secretFile{path: path, parse: parse}
	_, err := file.read()
	return Secret{variable: variable, file: file}, err
}

// IsSet reports whether there is a value.
func (s Secret) IsSet() bool { return s.fixed != "" || s.file != nil }

// Read returns the value. While a file is unusable, as in the middle of a rotation, that is its last
// good value, and the error says why.
func (s Secret) Read() (string, error) {
	if s.file == nil {
		return s.fixed, nil
	}
	value, err := s.file.read()
	if err != nil {
		err = fmt.Errorf("%s: %w", s.variable, err)
	}
	return value, err
}

// Value is Read for a caller that has nowhere to report to.
func (s Secret) Value() string {
	value, _ := s.Read()
	return value
}

// String is the variable's name, so that printing a secret does not show it.
func (s Secret) String() string { return s.variable }

// check is the advice for a secret that a server has refused.
func (s Secret) check() string {
	if _, err := s.Read(); err != nil {
		return fmt.Sprintf("an earlier value is still in use, so fix %v", err)
	}
	return "check " + s.variable
}

func (f *secretFile) read() (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	content, err := ReadFile(f.path)
	if err != nil {
		return f.last, err
	}
	// Taking an empty file for "no secret" would open the API when a mount goes wrong.
	if strings.TrimSpace(string(content)) == "" {
		return f.last, errors.New("the file is empty")
	}
	value, err := f.parse(strings.TrimRight(string(content), "\r\n"))
	if err == nil {
		f.last = value
	}
	return f.last, err
}

// ReadFile leaves the path out of its error, in case the secret itself was put in its place.
func ReadFile(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the file that it names: %w", err)
	}
	return content, nil
}
