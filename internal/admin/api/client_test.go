package api_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

const token = "a-test-token"

// client calls a running bridge, and holds every reply to openapi.yaml.
type client struct {
	*kit.Env
	t      *testing.T
	bridge *kit.Instance
	doc    *openapi3.T
	key    string // for Idempotency-Key
}

func newClient(t *testing.T, options ...kit.Option) *client {
	t.Parallel()
	doc, err := openapi3.NewLoader().LoadFromFile("openapi.yaml")
	if err != nil {
		t.Fatal(err)
	}
	env := kit.New(t, append(options, kit.WithVars(kit.Vars{"BRIDGE_API_TOKEN": token}))...)
	return &client{Env: env, t: t, bridge: inprocess.Start(env), doc: doc}
}

// send makes a request such as "GET /stats", and fails the test unless it gets the status.
func (c *client) send(request, body string, status int) []byte {
	c.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.bridge.URL+"/api/v1"+path, strings.NewReader(body))
	if err != nil {
		c.t.Fatal(err)
	}
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set("Idempotency-Key", c.key)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(r)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	if response.StatusCode != status {
		c.t.Fatalf("%s: got %d, want %d: %.500s", request, response.StatusCode, status, content)
	}
	return content
}

// call is send for a reply that openapi.yaml describes.
func call[Reply any](c *client, request, body string, status int) (reply Reply) {
	c.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	content := c.send(request, body, status)
	var generic any
	if err := json.Unmarshal(content, &generic); err != nil {
		c.t.Fatalf("%s: %v", request, err)
	}
	schema := c.schemaOf(method, path, status)
	if err := schema.VisitJSON(generic); err != nil {
		c.t.Errorf("%s: %v", request, err)
	}
	c.checkDescribed(request, schema, generic)
	if err := json.Unmarshal(content, &reply); err != nil {
		c.t.Fatalf("%s: %v", request, err)
	}
	return reply
}

func (c *client) schemaOf(method, path string, status int) *openapi3.Schema {
	response := c.doc.Components.Responses["Error"]
	if status < http.StatusBadRequest {
		path, _, _ = strings.Cut(path, "?")
		if strings.HasSuffix(path, "/history") {
			path = "/schedules/{id}/history"
		} else if strings.HasPrefix(path, "/labels/") {
			path = "/labels/{label}"
		} else if strings.HasPrefix(path, "/schedules/") {
			path = "/schedules/{id}"
		} else if strings.HasPrefix(path, "/targets/") {
			path = "/targets/{topic}"
		} else if strings.Count(path, "/") == 3 {
			path = "/dead-letters/{partition}/{offset}"
		}
		response = c.doc.Paths.Value(path).GetOperation(method).Responses.Status(status)
	}
	return response.Value.Content.Get("application/json").Schema.Value
}

// checkDescribed finds fields that the description leaves out, which a schema by itself allows.
func (c *client) checkDescribed(where string, schema *openapi3.Schema, value any) {
	c.t.Helper()
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			c.checkDescribed(where+"[]", schema.Items.Value, item)
		}
	case map[string]any:
		for name, field := range value {
			if property := propertyOf(schema, name); property != nil {
				c.checkDescribed(where+"."+name, property, field)
			} else {
				c.t.Errorf("%s.%s is not in openapi.yaml", where, name)
			}
		}
	}
}

func propertyOf(schema *openapi3.Schema, name string) *openapi3.Schema {
	if property := schema.Properties[name]; property != nil {
		return property.Value
	}
	for _, part := range append(schema.AllOf, schema.OneOf...) {
		if property := propertyOf(part.Value, name); property != nil {
			return property
		}
	}
	return nil
}
