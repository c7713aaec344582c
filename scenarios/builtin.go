package scenarios

import (
	"embed"
	"strings"

	"github.com/cachequake/cachequake/internal/yamlconfig"
)

//go:embed *.yaml
var builtins embed.FS

// Summary is the name and description of a built-in scenario.
type Summary struct{ Name, About string }

// Builtin lists the built-in scenarios by name.
func Builtin() []Summary {
	var summaries []Summary
	for _, name := range listBuiltinNames() {
		summary := Summary{Name: name}
		if root, err := readBuiltin(name, ""); err == nil {
			summary.About = strings.TrimSpace(root.ChildText("about"))
		}
		summaries = append(summaries, summary)
	}
	return summaries
}

func listBuiltinNames() []string {
	files, _ := builtins.ReadDir(".") // an embedded root is always readable
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.TrimSuffix(file.Name(), ".yaml")
	}
	return names
}

func normaliseBuiltinName(name string) string {
	if strings.EqualFold(name, "stampede") {
		return "breakdown"
	}
	return strings.ToLower(name)
}

func readBuiltin(name, dir string) (*yamlconfig.Node, error) {
	data, err := builtins.ReadFile(name + ".yaml")
	if err != nil {
		return nil, err
	}
	return yamlconfig.Parse(data, yamlconfig.Origin{Source: name + ".yaml (built in)", Line: 1, Directory: dir})
}

//go:embed templates/scenario.yaml
var scenarioTemplate string

//go:embed templates/target.yaml
var targetTemplate string

//go:generate go test -run TestSchemaIsCurrent -update

// Template returns the commented scenario that init writes.
func Template() []byte { return []byte(scenarioTemplate) }

// TargetTemplate returns the commented target file that init --target writes.
func TargetTemplate() []byte { return []byte(targetTemplate) }
