# The layer is a part of the preloaded library, so that both write to one recording.

find_path(TACHO_VULKAN_INCLUDE_DIR vulkan/vk_layer.h)
if(NOT TACHO_VULKAN_INCLUDE_DIR)
  message(STATUS "Vulkan's headers are missing (Debian and Ubuntu: libvulkan-dev), so the Vulkan layer is left out")
  return()
endif()

target_sources(tacho_preload PRIVATE layer.cpp)
target_include_directories(tacho_preload SYSTEM PRIVATE ${TACHO_VULKAN_INCLUDE_DIR})
configure_file(layer.json ${PROJECT_BINARY_DIR}/lib/tacho/vulkan/layer.json COPYONLY)
if(TACHO_INSTALL)
  install(FILES layer.json DESTINATION lib/tacho/vulkan)
endif()
