locals {
  team = "payments"
}
