package settings

import (
	"cmp"
	"net/netip"
	"strings"
)

// A shell removes the quotes in an env file, but docker run --env-file and kubectl's
// --from-env-file leave them in the value.

// unquoted trims text, and removes a pair of quotes that encloses all of it.
func unquoted(text string) string {
	text = strings.TrimSpace(text)
	if IsQuoted(text) && !strings.Contains(text[1:len(text)-1], text[:1]) {
		return strings.TrimSpace(text[1 : len(text)-1])
	}
	return text
}

// IsQuoted reports whether text starts and ends with the same quote.
func IsQuoted(text string) bool {
	return len(text) >= 2 && text[0] == text[len(text)-1] && (text[0] == '"' || text[0] == '\'')
}

// name reads a name that a server may know with its quotes. Without them, a running deployment
// would leave its data behind.
func (p *parser) name(v variable) string {
	name := cmp.Or(strings.TrimSpace(v.given), v.fallback)
	if IsQuoted(name) {
		p.warn("%s is in quotes, which count as part of the name; remove them, unless the name is in use with them", v.name)
	}
	return name
}

// doubtSecret warns of what an env file adds to a secret. It stays, since the server may have been
// set up from the same file.
func (p *parser) doubtSecret(v variable) {
	if strings.HasSuffix(strings.TrimSuffix(v.given, "\n"), "\r") {
		p.warn("%s ends in a carriage return (CR), which counts as part of it; save the env file with Unix line endings", v.name)
	}
	if IsQuoted(strings.TrimSpace(v.given)) {
		p.warn("%s is in quotes, which count as part of it; remove them if an env file left them there", v.name)
	}
}

// isBracketedList tells a list as YAML or JSON writes it from an IPv6 address.
func isBracketedList(text string) bool {
	inside, opened := strings.CutPrefix(text, "[")
	inside, closed := strings.CutSuffix(inside, "]")
	_, notAddress := netip.ParseAddr(inside)
	return opened && closed && notAddress != nil && strings.ContainsAny(inside, `:,"'`) && !strings.Contains(inside, "]")
}
