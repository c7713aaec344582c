package runner

import (
	"github.com/cachequake/cachequake/internal/dbproxy"
	"github.com/cachequake/cachequake/internal/provision"
	"github.com/cachequake/cachequake/runner/faults"
	"github.com/cachequake/cachequake/scenarios"
)

// proxies relay the service's connections to the cache and the database.
type proxies struct {
	dbProxy *dbproxy.Proxy
	network *faults.Network
}

// openProxies listens on a free port where cachePort or databasePort is 0.
func openProxies(scenario *scenarios.Scenario, stack *provision.Stack, cachePort, databasePort int) (*proxies, error) {
	network, err := faults.NewNetwork(scenario, stack.RedisNodes(), cachePort)
	if err != nil {
		return nil, err
	}
	dbProxy, err := dbproxy.Listen(databasePort, stack.Database)
	if err != nil {
		network.Close()
		return nil, err
	}
	return &proxies{dbProxy: dbProxy, network: network}, nil
}

func (p *proxies) close() {
	p.network.Close()
	p.dbProxy.Close()
}
