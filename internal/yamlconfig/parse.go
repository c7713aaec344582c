package yamlconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/cachequake/cachequake/internal/textdecode"
)

// Limits on a file, which bound the time and memory that reading it can take.
const (
	maxFileBytes = 256 << 10
	maxTokens    = 30_000
	maxValues    = 50_000 // once aliases are expanded
	maxDepth     = 20
	maxIndent    = 100
	maxKeyBytes  = 200
)

// Parse reads one YAML document. Each node has the origin start, with the node's line number unless start is a flag.
func Parse(data []byte, start Origin) (*Node, error) {
	decoded, err := io.ReadAll(textdecode.NewReader(bytes.NewReader(data)))
	if err != nil {
		return nil, start.Errorf("%w", err)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
	e := expander{start: start, anchors: map[string]ast.Node{}}
	if i := strings.IndexFunc(text, func(r rune) bool { return r == 0 || r == utf8.RuneError }); i >= 0 {
		return nil, e.originAtLine(1 + strings.Count(text[:i], "\n")).Errorf("this is not UTF-8 text; save the file as UTF-8")
	}
	tokens := lexer.Tokenize(text)
	if err := e.checkSize(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if syntaxErr, ok := errors.AsType[yaml.Error](err); ok {
		return nil, e.originAtToken(syntaxErr.GetToken()).Errorf("not valid YAML: %s%s", syntaxErr.GetMessage(), suggestSyntaxFix(text, syntaxErr.GetToken()))
	} else if err != nil {
		return nil, start.Errorf("not valid YAML: %w", err)
	}
	documents := slices.DeleteFunc(file.Docs, func(d *ast.DocumentNode) bool {
		return d.Body == nil || d.Body.Type() == ast.DirectiveType
	})
	switch len(documents) {
	case 0:
		return &Node{Origin: start}, nil
	case 1:
		return e.expandNode(documents[0].Body, 0)
	}
	return nil, e.originAtToken(documents[1].Body.GetToken()).Errorf("a second document starts here; a file holds one")
}

// suggestSyntaxFix names common causes that the parser's message omits.
func suggestSyntaxFix(text string, errorToken *token.Token) string {
	lines := strings.Split(text, "\n")
	if errorToken == nil || errorToken.Position.Line < 1 || errorToken.Position.Line > len(lines) {
		return ""
	}
	switch line := lines[errorToken.Position.Line-1]; {
	case strings.Contains(line, "\u00a0"):
		return "; the line has a no-break space, where YAML needs a plain one"
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "; indent with spaces, not tabs"
	case strings.Contains(line, "${") || strings.Contains(line, "{key}"):
		return "; put quotes around a value that has {key} or ${NAME} in it"
	}
	return ""
}

// An expander converts the parser's AST to nodes, and expands aliases.
type expander struct {
	start      Origin
	anchors    map[string]ast.Node
	valueCount int
	// aliasDepth is positive inside an alias's expansion, whose anchors are already defined.
	aliasDepth int
}

func (e *expander) originAtLine(number int) Origin {
	origin := e.start
	if origin.Line != 0 {
		origin.Line = number
	}
	return origin
}

func (e *expander) originAtToken(t *token.Token) Origin {
	if t == nil {
		return e.start
	}
	return e.originAtLine(t.Position.Line)
}

// checkSize runs before the parser, which stores each value's full path and so uses quadratic memory on deep or long keys.
func (e *expander) checkSize(tokens token.Tokens) error {
	if len(tokens) > maxTokens {
		return e.originAtToken(tokens[maxTokens]).Errorf("too long: the limit is %d YAML tokens", maxTokens)
	}
	depth := 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		}
		opensBlock := t.Type == token.SequenceEntryType || t.Type == token.MappingKeyType
		if depth > maxDepth || opensBlock && t.Position.Column > maxIndent {
			return e.originAtToken(t).Errorf("nested more than %d deep", maxDepth)
		}
		if t.NextType() == token.MappingValueType && len(t.Value) > maxKeyBytes {
			return e.originAtToken(t).Errorf("a key is longer than %d bytes", maxKeyBytes)
		}
	}
	return nil
}

func (e *expander) expandNode(source ast.Node, depth int) (*Node, error) {
	if source == nil {
		return &Node{Origin: e.start}, nil
	}
	n := &Node{Origin: e.originAtToken(source.GetToken())}
	if e.valueCount++; e.valueCount > maxValues {
		return nil, n.Origin.Errorf("aliases expand to more than %d values", maxValues)
	}
	if depth > maxDepth {
		return nil, n.Origin.Errorf("nested more than %d deep", maxDepth)
	}
	switch source := source.(type) {
	case *ast.NullNode:
	case *ast.LiteralNode:
		n.Kind, n.Text = Scalar, source.Value.Value
	case *ast.AnchorNode:
		if e.aliasDepth == 0 {
			e.anchors[source.Name.GetToken().Value] = source.Value
		}
		return e.expandNode(source.Value, depth)
	case *ast.AliasNode:
		name := source.Value.GetToken().Value
		anchored, ok := e.anchors[name]
		if !ok {
			return nil, n.Origin.Errorf("no anchor &%s comes before this alias", name)
		}
		e.aliasDepth++
		defer func() { e.aliasDepth-- }()
		return e.expandNode(anchored, depth+1)
	case *ast.SequenceNode:
		n.Kind = List
		for _, value := range source.Values {
			child, err := e.expandNode(value, depth+1)
			if err != nil {
				return nil, err
			}
			n.Children = append(n.Children, child)
		}
	case *ast.MappingNode:
		n.Kind = Mapping
		return n, e.expandPairs(n, source.Values, depth+1)
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
		n.Kind, n.Text = Scalar, source.GetToken().Value
	default:
		return nil, n.Origin.Errorf("the YAML syntax %q is not supported; put text in quotes", source.GetToken().Value)
	}
	return n, nil
}

// expandPairs fills a mapping. Explicit keys take precedence over those merged with <<, and earlier merges over later ones.
func (e *expander) expandPairs(n *Node, pairs []*ast.MappingValueNode, depth int) error {
	var merged []*Node
	definedKeys := map[string]bool{}
	for _, pair := range pairs {
		value, err := e.expandNode(pair.Value, depth)
		switch {
		case err != nil:
			return err
		case !pair.Key.IsMergeKey():
			value.Key, value.Origin = pair.Key.GetToken().Value, e.originAtToken(pair.Key.GetToken())
			n.Children = append(n.Children, value)
			definedKeys[strings.ToLower(value.Key)] = true
		case value.Kind == List:
			merged = append(merged, value.Children...)
		default:
			merged = append(merged, value)
		}
	}
	for _, m := range merged {
		if m.Kind != Mapping {
			return m.Origin.Errorf("<<: %w", NewKindError(Mapping, m))
		}
		for _, value := range m.Children {
			if key := strings.ToLower(value.Key); !definedKeys[key] {
				definedKeys[key] = true
				n.Children = append(n.Children, value)
			}
		}
	}
	return nil
}

// NewKindError describes a node that is not of the kind want.
func NewKindError(want Kind, got *Node) error {
	if got.Kind == Scalar {
		return fmt.Errorf("needs %s, not %.60q", want, got.Text)
	}
	return fmt.Errorf("needs %s, not %s", want, got.Kind)
}
