package config

import (
	"strings"
	"text/template/parse"
)

// requireVariables refuses an item that prints an empty environment variable. An unset variable is already an error,
// but CI systems pass an unset variable as an empty one.
func (s scope) requireVariables(item text) {
	if !strings.Contains(item.Value, "{{") {
		return
	}
	t, err := s.project.template(item.Value)
	if err != nil || t.Tree == nil {
		return // expanding the item reports the mistake
	}
	// Only top-level actions are checked. A block, such as an if, is assumed to handle an empty variable.
	for _, node := range t.Root.Nodes {
		action, ok := node.(*parse.ActionNode)
		if !ok || len(action.Pipe.Decl) > 0 {
			continue
		}
		for _, name := range printedVariables(action.Pipe) {
			if value, isSet := s.project.env[name]; isSet && strings.TrimSpace(value) == "" {
				s.problem(item.At, "in %.100q: the environment variable %s is empty; "+
					"for an optional one, write {{index .Env %[2]q}}", item.Value, name)
			}
		}
	}
}

// printedVariables returns the NAME of each .Env.NAME in a pipeline. It skips a pipeline that uses "or" or "and", since
// these handle an empty value.
func printedVariables(node parse.Node) (names []string) {
	switch node := node.(type) {
	case *parse.PipeNode:
		for _, command := range node.Cmds {
			if function := command.Args[0].String(); function == "or" || function == "and" {
				return nil
			}
			for _, arg := range command.Args {
				names = append(names, printedVariables(arg)...)
			}
		}
	case *parse.FieldNode, *parse.VariableNode:
		if name, ok := strings.CutPrefix(strings.TrimPrefix(node.String(), "$"), ".Env."); ok {
			names = append(names, name)
		}
	}
	return names
}

// requireDestinations calls requireVariables for each key whose empty value would change where a push goes. It checks
// only values that are a lone {{action}}: in a longer value, the variable may be an optional suffix.
func (p *Project) requireDestinations() {
	keys := append(list{p.settings.Forge.URL}, p.settings.ExtraRegistries...)
	for _, repo := range p.settings.GitRepos {
		keys = append(keys, repo.URL, repo.ToBranch)
	}
	if p.options.Version == "" {
		keys = append(keys, p.settings.Version)
	}
	if p.options.Store == "" {
		keys = append(keys, p.settings.Store)
	}
	if sign := p.settings.Attest.Sign; sign.Enabled.On { // without a key, cosign signs keyless, in public
		keys = append(keys, sign.Key)
	}
	for _, key := range keys {
		if loneAction.MatchString(key.Value) {
			p.top().requireVariables(key)
		}
	}
}
