package connectors

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
	"github.com/cenkalti/backoff/v5"
	"gopkg.in/inf.v0"

	"github.com/polyp-run/polyp/core"
)

// withRows adds a result's columns and rows to a reply, if it has any columns.
func (c *cassandra) withRows(reply core.Event, result *gocql.Iter) (core.Event, error) {
	columns := result.Columns()
	if len(columns) == 0 || !c.heard {
		return reply, result.Close()
	}
	var rows []cell
	for size := 0; ; {
		row, more := scanRow(result, columns)
		if !more {
			break
		}
		if rows, size = append(rows, row), size+len(row); size > c.MaxReply {
			_ = result.Close()
			return nil, c.tooLarge()
		}
	}
	headings := make([]cell, len(columns))
	for i, column := range columns {
		headings[i] = cell(core.Event(nil).With(column.Name, core.Text(typeName(column.TypeInfo))))
	}
	return reply.With("columns", core.Value(array(headings))).With("data", core.Value(array(rows))), result.Close()
}

func scanRow(result *gocql.Iter, columns []gocql.ColumnInfo) (row cell, more bool) {
	// The driver spreads a tuple over as many targets as it has elements.
	parts, targets := make([][]cell, len(columns)), []any{}
	for i, column := range columns {
		tuple, _ := column.TypeInfo.(gocql.TupleTypeInfo)
		parts[i] = make([]cell, max(1, len(tuple.Elems)))
		targets = append(targets, pointers(parts[i])...)
	}
	if !result.Scan(targets...) {
		return "", false
	}
	cells := make([]cell, len(columns))
	for i, column := range columns {
		if cells[i] = parts[i][0]; column.TypeInfo.Type() == gocql.TypeTuple {
			cells[i] = array(parts[i])
		}
	}
	return array(cells), true
}

// cell is a CQL value as JSON text.
type cell string

func pointers(cells []cell) (targets []any) {
	for i := range cells {
		targets = append(targets, &cells[i])
	}
	return targets
}

func array(cells []cell) cell {
	text := []byte{'['}
	for i, c := range cells {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, cmp.Or(c, "null")...)
	}
	return cell(append(text, ']'))
}

func (c *cell) UnmarshalCQL(column gocql.TypeInfo, data []byte) (err error) {
	if data == nil {
		*c = "null"
		return nil
	}
	switch column.Type() {
	case gocql.TypeList, gocql.TypeSet:
		var elements []cell
		err = gocql.Unmarshal(column, data, &elements)
		*c = array(elements)
	case gocql.TypeTuple:
		tuple, _ := column.(gocql.TupleTypeInfo)
		elements := make([]cell, len(tuple.Elems))
		err = gocql.Unmarshal(column, data, pointers(elements))
		*c = array(elements)
	case gocql.TypeMap:
		var entries map[cell]cell
		err = gocql.Unmarshal(column, data, &entries)
		*c = objectOf(entries)
	case gocql.TypeUDT:
		fields := udtFields{}
		err = gocql.Unmarshal(column, data, &fields)
		*c = objectOf(fields)
	default:
		native := reflect.New(reflect.TypeOf(column.Zero()))
		if err = gocql.Unmarshal(column, data, native.Interface()); err == nil {
			*c, err = scalar(column.Type(), native.Elem().Interface())
		}
	}
	if err != nil {
		return backoff.Permanent(fmt.Errorf("reading a value of type %s: %w", typeName(column), err))
	}
	return nil
}

type udtFields map[cell]cell

func (u *udtFields) UnmarshalUDT(name string, kind gocql.TypeInfo, data []byte) error {
	var value cell
	err := value.UnmarshalCQL(kind, data)
	(*u)[cell(core.Text(name))] = value
	return err
}

func objectOf(entries map[cell]cell) cell {
	var members []cell
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		name, _ := core.Value(key).Text()
		members = append(members, cell(core.Text(name))+":"+entries[key])
	}
	list := array(members)
	return "{" + list[1:len(list)-1] + "}"
}

func scalar(kind gocql.Type, native any) (cell, error) {
	switch v := native.(type) {
	case string:
		return cell(core.Text(v)), nil
	case float64:
		return cell(core.Number(v)), nil
	case float32:
		if core.Number(float64(v)).IsNull() {
			return "null", nil
		}
	case *inf.Dec:
		return cell(v.String()), nil
	case time.Duration:
		return cell(core.Text(time.Time{}.Add(v).Format("15:04:05.999999999"))), nil
	case time.Time:
		if kind == gocql.TypeDate {
			return cell(core.Text(v.UTC().Format(time.DateOnly))), nil
		}
		return cell(core.Text(v.UTC().Format(time.RFC3339Nano))), nil
	case gocql.Duration:
		return cell(core.Text(fmt.Sprintf("%dmo%dd%dns", v.Months, v.Days, v.Nanoseconds))), nil
	}
	text, err := json.Marshal(native)
	return cell(text), err
}

var typeNames = map[gocql.Type]string{
	gocql.TypeAscii: "ascii", gocql.TypeBigInt: "bigint", gocql.TypeBlob: "blob", gocql.TypeBoolean: "boolean",
	gocql.TypeCounter: "counter", gocql.TypeDecimal: "decimal", gocql.TypeDouble: "double", gocql.TypeFloat: "float",
	gocql.TypeInt: "int", gocql.TypeText: "text", gocql.TypeTimestamp: "timestamp", gocql.TypeUUID: "uuid",
	gocql.TypeVarchar: "varchar", gocql.TypeVarint: "varint", gocql.TypeTimeUUID: "timeuuid", gocql.TypeInet: "inet",
	gocql.TypeDate: "date", gocql.TypeTime: "time", gocql.TypeSmallInt: "smallint", gocql.TypeTinyInt: "tinyint",
	gocql.TypeDuration: "duration", gocql.TypeList: "list", gocql.TypeMap: "map", gocql.TypeSet: "set",
	gocql.TypeUDT: "udt", gocql.TypeTuple: "tuple",
}

func typeName(column gocql.TypeInfo) string { return cmp.Or(typeNames[column.Type()], "custom") }
