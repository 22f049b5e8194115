package api

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
)

func TestTheDescriptionHasExactlyTheRoutes(t *testing.T) {
	doc, err := openapi3.NewLoader().LoadFromData(description)
	if err == nil {
		err = doc.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}

	described := make(map[string][]string)
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			var names []string
			for _, parameter := range slices.Concat(item.Parameters, operation.Parameters) {
				if parameter.Value.In == openapi3.ParameterInQuery {
					names = append(names, parameter.Value.Name)
				}
			}
			described[method+" "+path] = slices.Sorted(slices.Values(names))
		}
	}
	served := make(map[string][]string)
	for _, r := range new(server).routes() {
		served[r.method+" "+strings.ReplaceAll(r.path, "...}", "}")] = slices.Sorted(slices.Values(r.parameters))
	}
	if !maps.EqualFunc(described, served, slices.Equal) {
		t.Errorf("openapi.yaml has\n%v\nand the server has\n%v", described, served)
	}
}
