add_library(tacho_collectors OBJECT
  modules_linux.cpp perf_ring.cpp probe.cpp scheduler.cpp switch_collector.cpp switch_events.cpp tasks_linux.cpp
  thread_table.cpp totals_collector.cpp wake_estimator.cpp)
tacho_library_part(tacho_collectors)
