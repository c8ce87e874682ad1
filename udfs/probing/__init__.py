"""The information-guided probe of Ravichander et al.: which terms to hide, and who restores them."""
