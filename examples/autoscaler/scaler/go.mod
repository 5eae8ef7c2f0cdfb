module example.com/scaler

go 1.24
