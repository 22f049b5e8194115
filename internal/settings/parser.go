package settings

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/delaybridge/delaybridge/internal/auth"
	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

// parser turns variables into values. It notes a problem and carries on, so that one run reports
// them all; what it returns for a bad variable is never used.
type parser struct {
	problems []error
	warnings []string
}

func (p *parser) refuse(v variable, format string, args ...any) {
	p.problems = append(p.problems, Invalid(v.name, fmt.Sprintf(format, args...)))
}

func (p *parser) warn(format string, args ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
}

// keyword returns the choice that v spells, in any letter case and with "_" for "-".
func (p *parser) keyword(v variable, choices ...string) string {
	word := strings.ReplaceAll(strings.ToLower(v.text()), "_", "-")
	if !slices.Contains(choices, word) {
		p.refuse(v, "%q is not one of %s", v.text(), strings.Join(choices, ", "))
	}
	return word
}

func (p *parser) boolean(v variable) bool {
	switch strings.ToLower(v.text()) {
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0", "":
		return false
	}
	p.refuse(v, "%q is neither true nor false", v.text())
	return false
}

func (p *parser) duration(v variable, least time.Duration) time.Duration {
	d, err := timeparse.Duration(v.text())
	switch {
	case err != nil:
		p.refuse(v, "cannot read %q as a duration: %v", v.text(), err)
	case d < least:
		p.refuse(v, "%q is too short; give %v or more", v.text(), least)
	}
	return d
}

// secret returns the value of direct, or that of the file that file names as parse reads it.
func (p *parser) secret(direct, file variable, parse func(content string) (string, error)) auth.Secret {
	switch {
	case direct.isSet() && file.isSet():
		p.refuse(file, "%s is set too; give only one of them", direct.name)
	case file.isSet():
		secret, err := auth.FileSecret(file.name, file.text(), parse)
		if err != nil {
			p.refuse(file, "%v", err)
		}
		return secret
	case strings.TrimSpace(direct.given) != "":
		p.doubtSecret(direct)
		return auth.FixedSecret(direct.name, direct.given)
	}
	return auth.Secret{}
}

// password is a secret that spaces may be part of.
func (p *parser) password(direct, file variable) auth.Secret {
	return p.secret(direct, file, func(content string) (string, error) { return content, nil })
}

// token is a secret that cannot start or end with a space.
func (p *parser) token(direct, file variable) auth.Secret {
	if direct.given = strings.TrimSpace(direct.given); direct.given != "" && !direct.isSet() {
		p.refuse(direct, "is a pair of quotes with nothing in them, which anyone could guess; give it a value, or leave it out")
	}
	return p.secret(direct, file, func(content string) (string, error) { return strings.TrimSpace(content), nil })
}

func (p *parser) readFile(v variable) (content []byte, ok bool) {
	content, err := auth.ReadFile(v.text())
	if err != nil {
		p.refuse(v, "%v", err)
	}
	return content, err == nil
}

func (p *parser) namespace(v variable) string {
	forbidden := func(r rune) bool { return r == '{' || r == '}' || unicode.IsSpace(r) || unicode.IsControl(r) }
	name := p.name(v)
	if strings.ContainsFunc(name, forbidden) {
		p.refuse(v, "%q must hold no braces, spaces or control characters", name)
	}
	return name
}

func (p *parser) listenAddress(v variable) string {
	_, port, err := net.SplitHostPort(v.text())
	if err != nil || !isPort(port) {
		p.refuse(v, "%q is not an address to listen on; write it as 127.0.0.1:8080, or :8080 for every interface", v.text())
	}
	return v.text()
}

// dialAddress returns address as host:port, adding defaultPort if it has none.
func dialAddress(address, defaultPort string) (hostPort string, ok bool) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port, err = net.SplitHostPort(address + ":" + defaultPort)
	}
	if err != nil || host == "" || strings.ContainsAny(host, "/@; \t\r\n\"'") || !isPort(port) {
		return "", false
	}
	return net.JoinHostPort(host, port), true
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

// nonEmptyList refuses a list of nothing but commas, which is neither a value nor the default.
func (p *parser) nonEmptyList(v variable) []string {
	items := v.list()
	if len(items) == 0 && v.fallback != "" {
		p.refuse(v, "%q lists nothing; leave it empty for the default, %s", v.text(), v.fallback)
	}
	return items
}
