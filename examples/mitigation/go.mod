module example.com/mitigation

go 1.26.0
