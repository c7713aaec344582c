package experiment

import (
	"reflect"
	"testing"

	"github.com/cachequake/cachequake/scenarios"
)

func TestNewAuditPlanKeepsAttackOrder(t *testing.T) {
	got, err := NewAuditPlan([]string{"redis-down", " Hot-Key"}, new(100))
	want := AuditPlan{[]scenarios.Attack{scenarios.HotKey, scenarios.RedisDown}, []int{100}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestNewAuditPlanRejectsInvalidOptions(t *testing.T) {
	if _, err := NewAuditPlan([]string{string(scenarios.Baseline)}, nil); err == nil {
		t.Error("a control was accepted as an attack")
	}
	for _, capacity := range []int{scenarios.MinExpiringRows - 1, maxAuditCapacity + 1} {
		if _, err := NewAuditPlan(nil, &capacity); err == nil {
			t.Errorf("capacity %d was accepted", capacity)
		}
	}
}
