package scenarios

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/cachequake/cachequake/internal/yamlconfig"
)

func readDoc(t *testing.T, name string) string {
	text, err := os.ReadFile("../docs/" + name)
	assertEqual(t, err, nil)
	return string(text)
}

func TestDocExamplesLoad(t *testing.T) {
	pages := readDoc(t, "scenarios.md") + readDoc(t, "traces.md")
	enterTempDirectory(t)
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(pages, -1)
	if len(examples) == 0 {
		t.Fatal("no examples found")
	}
	for _, example := range examples {
		mustLoad(t, example[1], Options{})
	}
}

func TestDocsNameEveryFieldAndDefault(t *testing.T) {
	page := readDoc(t, "scenarios.md")
	var checkFields func(reflect.Type)
	checkFields = func(structType reflect.Type) {
		for structType.Kind() == reflect.Pointer || structType.Kind() == reflect.Slice {
			structType = structType.Elem()
		}
		if structType.Kind() != reflect.Struct {
			return
		}
		for _, f := range yamlconfig.ListFields(structType) {
			if !regexp.MustCompile("`.*\\b" + f.Name + "\\b.*" + regexp.QuoteMeta(f.Default)).MatchString(page) {
				t.Errorf("the reference lacks %s.%s, or its default %q", structType.Name(), f.Name, f.Default)
			}
			checkFields(structType.FieldByIndex(f.Index).Type)
		}
	}
	checkFields(reflect.TypeFor[Scenario]())
	for _, fault := range Faults() {
		if !strings.Contains(page, "| `"+string(fault.Kind)+"` |") {
			t.Errorf("the reference lacks the fault %s", fault.Kind)
		}
	}
}
