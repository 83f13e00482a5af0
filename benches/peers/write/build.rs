fn main() {
    vmrec::schema::build("events.toml");
}
