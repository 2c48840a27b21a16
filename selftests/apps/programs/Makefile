# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The programs that some of the SYSTEMS need. They know nothing of rdmasock.

O ?= $(abspath ../../../build/apps)
SYSTEMS ?= gloo go mpi tensorpipe uring

WARNINGS := -Wall -Werror
PROGRAMS := gloo-collectives go-http mpi-exchange tensorpipe-echo uring-echo

all: $(addprefix $(O)/,$(filter $(addsuffix -%,$(SYSTEMS)),$(PROGRAMS)))

$(O)/gloo-collectives: gloo_collectives.cc
	$(CXX) -std=c++17 -O1 $(WARNINGS) -pthread -o $@ $< -lgloo

$(O)/go-http: http.go
	CGO_ENABLED=0 GOCACHE=$(O).gocache go build -o $@ $<

$(O)/mpi-exchange: mpi_exchange.c
	mpicc -O2 $(WARNINGS) -o $@ $<

$(O)/tensorpipe-echo: tensorpipe_echo.cc
	$(CXX) -std=c++17 -O1 $(WARNINGS) -pthread -o $@ $< -ltensorpipe

$(O)/uring-echo: uring_echo.c
	$(CC) -O2 -D_GNU_SOURCE $(WARNINGS) -o $@ $< -luring

.PHONY: all
