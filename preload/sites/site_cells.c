#include "preload/sites/site_cells.h"

void site_introduce(struct site *site)
{
    (void)site;
}

void site_write_cell(const struct site *site)
{
    (void)site;
}
