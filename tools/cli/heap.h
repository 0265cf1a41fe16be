#pragma once

namespace tosakit {

// Makes the process's heap start on huge pages and keep what is freed. Page faults are otherwise a third of
// the time that a program takes to run a network once.
void tune_heap();

}  // namespace tosakit
