/* The one source of the target TracyClient, as C or as C++. The code is in the library that the target links. */
extern int tacho_tracy_client_is_linked;
int tacho_tracy_client_is_linked;
