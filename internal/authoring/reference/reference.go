// Package reference presents the actor types' declarations: as text for polyp
// actors, as Markdown for docs/actors.md, and as a JSON Schema.
package reference

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/polyp-run/polyp/internal/engine/params"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
)

// List returns one line for each type.
func List(types []pipeline.TypeInfo) string {
	var page strings.Builder
	table := tabwriter.NewWriter(&page, 0, 0, 2, ' ', 0)
	for _, t := range types {
		fmt.Fprintf(table, "%s\t%s\n", t.Name, t.Summary)
	}
	_ = table.Flush() // a Builder cannot fail
	return page.String()
}

// Text describes one type for a terminal.
func Text(t pipeline.TypeInfo) string {
	var page strings.Builder
	fmt.Fprintf(&page, "%s: %s\n\n", t.Name, t.Summary)
	for _, fact := range facts(t, "%s") {
		fmt.Fprintf(&page, "%-9s%s\n", fact.label+":", fact.text)
	}
	if len(t.Params) > 0 {
		page.WriteString("\nParameters:\n")
	}
	for _, f := range flatten("", t.Params) {
		fmt.Fprintf(&page, "  %s (%s; %s)\n", f.Name, typeName(f.Type), presence(f, "default %s"))
		if f.Description != "" {
			fmt.Fprintf(&page, "      %s\n", f.Description)
		}
		for _, option := range optionsOf(f.Type) {
			fmt.Fprintf(&page, "      - %s: %s\n", option.Value, option.Label)
		}
	}
	if t.Doc != "" {
		fmt.Fprintf(&page, "\n%s\n", strings.TrimSpace(t.Doc))
	}
	return page.String()
}

type fact struct{ label, text string }

// facts lists a type's ports and the optional keys it takes. Style formats a name.
func facts(t pipeline.TypeInfo, style string) []fact {
	list := func(names []string) string {
		styled := make([]string, len(names))
		for i, name := range names {
			styled[i] = fmt.Sprintf(style, name)
		}
		if len(names) == 0 {
			return "none"
		}
		return strings.Join(styled, ", ")
	}
	inputs, outputs := list(t.Inputs), list(t.Outputs)
	if t.PortsFromParams {
		inputs = "named by its parameters"
	} else if t.Source && len(t.Inputs) > 0 {
		inputs += " (needs no link)"
	}
	var keys []string
	if t.Fires {
		outputs += ", " + list([]string{pipeline.ExpiredPort})
	}
	if t.Timeout {
		keys = append(keys, "timeout")
	}
	if t.Collect {
		keys = append(keys, "collect")
	}
	if t.Concurrency > 0 {
		keys = append(keys, "concurrency")
	}
	all := []fact{{"Inputs", inputs}, {"Outputs", outputs}}
	if keys != nil {
		all = append(all, fact{"Takes", list(keys)})
	}
	return all
}

// flatten puts each nested field after its parent, named by its path.
func flatten(prefix string, fields []params.Field) []params.Field {
	var all []params.Field
	for _, f := range fields {
		f.Name = prefix + f.Name
		all = append(all, f)
		path, inner := f.Name, f.Type
		for ; inner.Element != nil; inner = *inner.Element {
			if inner.Kind == params.List {
				path += "[]"
			} else {
				path += ".NAME"
			}
		}
		if inner.Kind == params.Object {
			all = append(all, flatten(path+".", inner.Fields)...)
		}
	}
	return all
}

func typeName(t params.Type) string {
	switch t.Kind {
	case params.List, params.Map:
		return string(t.Kind) + " of " + typeName(*t.Element)
	case params.Extent, params.Length:
		return "integer or duration"
	case params.JSON:
		return "JSON"
	case params.NameValue:
		return "{name, value}"
	case params.Point:
		return "{lng, lat}"
	}
	return string(t.Kind)
}

func optionsOf(t params.Type) []params.Option {
	if t.Element != nil {
		return optionsOf(*t.Element)
	}
	return t.Options
}

// presence says what happens if a parameter is left out. Style formats a default.
func presence(f params.Field, style string) string {
	switch text, _ := f.Default.Text(); {
	case f.Required:
		return "required"
	case text == "":
		return "optional"
	default:
		return fmt.Sprintf(style, text)
	}
}
