package scenarios

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/cachequake/cachequake/internal/suggest"
)

const variableName = `[A-Za-z_][A-Za-z0-9_]*`

var (
	variable    = regexp.MustCompile(`\$?\$\{` + variableName + `\}`)
	placeholder = regexp.MustCompile(`\$?\{` + variableName + `\}`) // or a variable, with the $
)

// Expand replaces each ${NAME} in a target's command, environment or request with the given value,
// or else with this process's variable. $${NAME} is an escape for a literal ${NAME}, and $NAME is not expanded.
func Expand(text string, values map[string]string) (string, error) {
	var unsetErr error
	expanded := variable.ReplaceAllStringFunc(text, func(match string) string {
		if strings.HasPrefix(match, "$$") {
			return match[1:]
		}
		name := match[2 : len(match)-1]
		value, ok := values[name]
		if !ok {
			value, ok = os.LookupEnv(name)
		}
		if !ok && len(values) == 0 {
			unsetErr = cmp.Or(unsetErr, fmt.Errorf("the environment variable %s is not set", name))
		} else if !ok {
			unsetErr = cmp.Or(unsetErr, suggest.Unknown("variable", name, slices.Sorted(maps.Keys(values))))
		}
		return value
	})
	return expanded, unsetErr
}
