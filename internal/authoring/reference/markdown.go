package reference

import (
	"fmt"
	"slices"
	"strings"

	"github.com/polyp-run/polyp/internal/engine/params"
	"github.com/polyp-run/polyp/internal/engine/pipeline"
)

const introduction = `# Actors

<!-- Generated from the actors' declarations by: go test ./internal/authoring/reference -update -->

Look up a type here, or with ` + "`polyp actors TYPE`" + `. Unless its section says otherwise, it has one input and one output,
` + "`in` and `out`" + `. [The pipeline file](pipeline.md#values) explains the types of parameter. A **tunable** one can change
[while the actor holds state](redeploy.md#what-state-depends-on).

| Type | What it does |
|---|---|
`

const parameterHeader = "\n| Parameter | Type | Default | Meaning |\n|---|---|---|---|\n"

// Markdown returns docs/actors.md.
func Markdown(types []pipeline.TypeInfo) string {
	var page strings.Builder
	page.WriteString(introduction)
	for _, t := range types {
		fmt.Fprintf(&page, "| [`%s`](#%[1]s) | %s |\n", t.Name, cell(t.Summary))
	}
	shared := sharedRows(types)
	for _, t := range types {
		writeType(&page, t, shared)
	}
	page.WriteString("\n## Shared parameters\n")
	for _, group := range shared {
		fmt.Fprintf(&page, "\nOf %s:\n%s%s", codeList(group.types), parameterHeader, strings.Join(group.rows, ""))
	}
	return page.String()
}

// writeType puts the parameters last, so that a section leads with its example.
func writeType(page *strings.Builder, t pipeline.TypeInfo, shared []sharing) {
	fmt.Fprintf(page, "\n## %s\n\n%s", t.Name, t.Summary)
	for _, fact := range facts(t, "`%s`") {
		if fact.text != "`in`" && fact.text != "`out`" {
			fmt.Fprintf(page, " %s: %s.", fact.label, fact.text)
		}
	}
	page.WriteString("\n")
	if t.Doc != "" {
		fmt.Fprintf(page, "\n%s\n", strings.TrimSpace(t.Doc))
	}
	var rows, elsewhere []string
	for _, f := range flatten("", t.Params) {
		if row := rowOf(f); slices.ContainsFunc(shared, func(s sharing) bool { return slices.Contains(s.rows, row) }) {
			elsewhere = append(elsewhere, f.Name)
		} else {
			rows = append(rows, row)
		}
	}
	if len(rows) > 0 {
		page.WriteString(parameterHeader + strings.Join(rows, ""))
	}
	if len(elsewhere) > 0 {
		fmt.Fprintf(page, "\n[Shared parameters](#shared-parameters): %s.\n", codeList(elsewhere))
	}
}

// sharing is the rows of the parameters that some types declare alike.
type sharing struct{ types, rows []string }

func sharedRows(types []pipeline.TypeInfo) (groups []sharing) {
	var rows []string
	owners := map[string][]string{}
	for _, t := range types {
		for _, f := range flatten("", t.Params) {
			row := rowOf(f)
			if owners[row] = append(owners[row], t.Name); len(owners[row]) == 2 {
				rows = append(rows, row)
			}
		}
	}
	for _, row := range rows {
		i := slices.IndexFunc(groups, func(s sharing) bool { return slices.Equal(s.types, owners[row]) })
		if i < 0 {
			i, groups = len(groups), append(groups, sharing{types: owners[row]})
		}
		groups[i].rows = append(groups[i].rows, row)
	}
	return groups
}

func rowOf(f params.Field) string {
	kind := typeName(f.Type)
	if f.Tunable {
		kind += ", tunable"
	}
	return fmt.Sprintf("| `%s` | %s | %s | %s |\n", f.Name, kind, cell(presence(f, "`%s`")), cell(f.Description+optionsText(optionsOf(f.Type))))
}

// optionsText gives labels only where they say more than the values do.
func optionsText(options []params.Option) (text string) {
	var values []string
	labelled := false
	for _, option := range options {
		text += fmt.Sprintf("<br>`%s`: %s", option.Value, option.Label)
		values, labelled = append(values, option.Value), labelled || !strings.EqualFold(option.Label, option.Value)
	}
	if labelled || len(values) == 0 {
		return text
	}
	return " One of " + codeList(values) + "."
}

func codeList(names []string) string { return "`" + strings.Join(names, "`, `") + "`" }

var cell = strings.NewReplacer("|", `\|`, "\n", " ").Replace
