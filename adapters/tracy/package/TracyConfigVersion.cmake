# The stand-in has the interface of every release of Tracy up to this one, and so claims whichever of them is asked for.

set(PACKAGE_VERSION 0.14.0)
if(PACKAGE_FIND_VERSION VERSION_LESS 0.15)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
  if(PACKAGE_FIND_VERSION AND NOT PACKAGE_FIND_VERSION_RANGE)
    set(PACKAGE_VERSION ${PACKAGE_FIND_VERSION})
    set(PACKAGE_VERSION_EXACT TRUE)
  endif()
endif()
